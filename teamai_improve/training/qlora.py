"""Trains the reranker's adapter to correct the order that retrieval gives, rather than to rank from nothing."""

import random
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import (
    AutoModelForSequenceClassification,
    BitsAndBytesConfig,
    Trainer,
    TrainingArguments,
    set_seed,
)

from teamai_improve.inputs.recipe import Recipe
from teamai_improve.progress import Progress
from teamai_improve.training.base_models import fetch, load_model
from teamai_improve.training.loop import four_bit_layers, has_bfloat16, train_resumably, trainer_options
from teamai_improve.training.rehearsal import Shortlist
from teamai_recall.local_model.encoders import Reader
from teamai_recall.ranking.assist import rerank_weight

GROUP_SIZE = 4
GROUPS_PER_STEP = 4
HARD_NEGATIVES = 7
LABELLED_REPEATS = 4


class Group(NamedTuple):
    """A query with its answer first, then wrong passages that retrieval ranked high."""

    query: str
    texts: list[str]
    retrieval: list[float]
    weight: float
    """How much the reranker's score would count for this query."""


def groups_of(shortlists: list[Shortlist], weights: Mapping[str, float], split: str, seed: int) -> list[Group]:
    chance, groups = random.Random(seed), []
    for item in shortlists:
        scores = item.signals @ np.array(list(weights.values()))
        wrong = [int(position) for position in np.argsort(-scores) if position != item.answer][:HARD_NEGATIVES]
        if item.sample.split != split or len(wrong) < GROUP_SIZE - 1:
            continue
        coverages = item.signals[np.argsort(-scores), list(weights).index("coverage")].tolist()
        for _ in range(LABELLED_REPEATS if item.sample.is_real else 1):
            others = dict.fromkeys([*item.rejected[: GROUP_SIZE - 2], *chance.sample(wrong, GROUP_SIZE - 1)])
            chosen = [item.answer, *others][:GROUP_SIZE]
            texts = [item.texts[at] for at in chosen]
            groups.append(Group(item.sample.query, texts, scores[chosen].tolist(), rerank_weight(weights, coverages)))
    return groups


def train_adapter(
    recipe: Recipe,
    groups: list[Group],
    reader: Reader,
    folder: Path,
    checkpoints: Path,
    progress: Progress,
    strength: float = 1,
) -> dict[str, Any]:
    set_seed(recipe.seed)
    model = _with_adapter(recipe)

    def collate(batch: list[Group]) -> dict[str, torch.Tensor]:
        rows = reader.padded([row for group in batch for row in reader.pairs(group.query, group.texts)])
        return {name: torch.from_numpy(array) for name, array in rows.items()} | {
            "labels": torch.tensor([[group.weight, *group.retrieval] for group in batch])
        }

    def listwise_loss(outputs: Any, labels: torch.Tensor, **_: Any) -> torch.Tensor:
        weight, retrieval = labels[:, :1], labels[:, 1:]
        blended: torch.Tensor = retrieval + weight * outputs.logits.float().view(retrieval.shape)
        return -blended.log_softmax(dim=1)[:, 0].mean()

    arguments = TrainingArguments(
        **trainer_options(checkpoints, recipe.training.steps, recipe.seed),
        learning_rate=recipe.training.learning_rate,
        per_device_train_batch_size=GROUPS_PER_STEP,
        remove_unused_columns=False,
    )
    trainer = Trainer(model, arguments, collate, groups, compute_loss_func=listwise_loss)
    losses = train_resumably(trainer, "training the adapter", progress)
    model.peft_config["default"].lora_alpha = max(1, round(strength * model.peft_config["default"].lora_alpha))
    model.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)
    return {
        "device": str(model.device),
        "fourBitLayers": four_bit_layers(model),
        "trainableParameters": model.get_nb_trainable_parameters()[0],
        "losses": losses,
    }


def merged_reranker(recipe: Recipe, adapter: Path) -> Any:
    """Merged into the full-precision weights, so that the model is quantised only once on its way out."""
    base = load_model(AutoModelForSequenceClassification, fetch(recipe.base_model.reranker))
    return PeftModel.from_pretrained(base, adapter, torch_device="cpu").merge_and_unload().eval()


def _with_adapter(recipe: Recipe) -> Any:
    options: dict[str, Any] = {"device_map": {"": 0 if torch.cuda.is_available() else "cpu"}}
    if recipe.method == "qlora":
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=torch.bfloat16 if has_bfloat16() else torch.float32,
            llm_int8_skip_modules=["classifier"],
        )
    options |= {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    base = load_model(AutoModelForSequenceClassification, fetch(recipe.base_model.reranker), **options)
    depth = base.config.num_hidden_layers
    # Only the top layers learn, so the backward pass stops there.
    config = LoraConfig(
        r=recipe.training.rank,
        lora_alpha=2 * recipe.training.rank,
        target_modules=["query", "value", "intermediate.dense"],
        layers_to_transform=list(range(max(0, depth - recipe.training.layers), depth)),
        revision=recipe.base_model.reranker.revision,
    )
    model = get_peft_model(base, config)
    model.peft_config["default"].base_model_name_or_path = recipe.base_model.reranker.name
    return model
