"""Tunes the embeddings to the team, on the query's side only, so that the passages' vectors stay valid."""

import numpy as np
import torch

from teamai_improve.training.rehearsal import Question
from teamai_recall.local_model.encoders import Floats
from teamai_recall.local_model.vectors import Shelf

STEPS = 60
BATCH = 192
LEARNING_RATE = 1e-3
SHARPNESS = 50.0
PULL_TO_BASE = 0.05
LABELLED_WEIGHT = 4.0


def fit_query_map(questions: list[Question], shelf: Shelf, seed: int) -> tuple[Floats, dict[str, float]]:
    """A matrix whose product with a query is added to it: zero, unless it helps on samples that it has not seen."""
    rows = torch.from_numpy(shelf.rows)
    change = torch.zeros(rows.shape[1], rows.shape[1], requires_grad=True)
    train = [question for question in questions if question.sample.split == "train"]
    held_out = [question for question in questions if question.sample.split == "validation"]
    if not (train and held_out):
        return change.detach().numpy(), {}

    def loss_on(batch: list[Question]) -> torch.Tensor:
        queries = torch.from_numpy(np.stack([question.vector for question in batch]))
        scores = SHARPNESS * torch.nn.functional.normalize(queries + queries @ change) @ rows.T
        right, ignored = torch.zeros_like(scores, dtype=torch.bool), torch.zeros_like(scores, dtype=torch.bool)
        for row, question in enumerate(batch):
            right[row, shelf.rows_of(question.answer)] = True
            for key in question.ignored:
                ignored[row, shelf.rows_of(key)] = True
        return (scores.masked_fill(ignored, -1e4).logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1)).mean()

    before = loss_on(held_out).item()
    optimizer, chance = torch.optim.Adam([change], LEARNING_RATE), np.random.default_rng(seed)
    odds = np.array([LABELLED_WEIGHT if question.sample.is_real else 1 for question in train])
    for _ in range(STEPS):
        optimizer.zero_grad()
        batch = [train[position] for position in chance.choice(len(train), BATCH, p=odds / odds.sum())]
        (loss_on(batch) + PULL_TO_BASE * change.square().sum()).backward()
        optimizer.step()
    after = loss_on(held_out).item()
    return change.detach().numpy() * (after < before), {"lossBefore": round(before, 3), "lossAfter": round(after, 3)}
