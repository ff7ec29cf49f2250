"""The model's part of a search: gate, rewrite and rerank, all within one deadline."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from teamai_recall.errors import ProviderError
from teamai_recall.protocol import RERANK_REACH, Evidence, Model, Reply, Request, Task
from teamai_recall.providers import open_provider
from teamai_recall.ranking.candidates import KEYWORD_WEIGHTS, Candidates, Ranked
from teamai_recall.results import Route

LEADERS_READ = 6
MAX_RERANKED = 10
FULL_COVERAGE = 0.65


class Outcome(NamedTuple):
    route: Route
    reason: str
    ranked: list[Ranked]


def rerank_weight(weights: Mapping[str, float], coverages: Sequence[float]) -> float:
    """A small reranker adds much where keywords fail, as across languages, and little where they cover the query."""
    covered = min(max(coverages[:3]) / FULL_COVERAGE, 1)
    return (1 - covered) * weights["rerank"] + covered * weights.get("rerank_when_covered", weights["rerank"])


class Assist:
    def __init__(self, model: Model, index_folder: str, query: str, timings: dict[str, float]) -> None:
        self._model, self._query, self._timings = model, query, timings
        self._weights = model.weights or KEYWORD_WEIGHTS
        self._deadline = time.monotonic() + model.timeout_ms / 1000
        self._provider = open_provider(model, index_folder)
        self.rewrites: list[str] = []

    def run(self, candidates: Candidates, leaders: list[Ranked], votes: dict[str, float], count: int) -> Outcome:
        tasks = self._model.tasks
        if "gate" in tasks:
            evidence = candidates.evidence([item.key for item in leaders[:3]], with_text=True)
            decision = self._ask("gate", evidence).decision
            if decision != "recall":
                return Outcome(decision, "no_knowledge_needed" if decision == "skip" else "weak_or_broad", [])
        if "rewrite" in tasks:
            first = [item.key for item in leaders[:LEADERS_READ]]
            others = [key for key in candidates.signals if key not in first]
            reply = self._ask("rewrite", [*candidates.evidence(first, with_text=True), *candidates.evidence(others)])
            self.rewrites = list(reply.queries)
            candidates.add_rewrites(reply.queries, reply.neighbours)
        ranked = candidates.ranked(self._weights, votes, count)
        if not ranked:
            return Outcome("handback", "no_candidates", [])
        if "rerank" not in tasks:
            return Outcome("recall", "rerank_off", ranked)
        return self._rerank(candidates, ranked)

    def _rerank(self, candidates: Candidates, ranked: list[Ranked]) -> Outcome:
        weight = rerank_weight(self._weights, [candidates.signals[item.key]["coverage"] for item in ranked])
        close = [item for item in ranked[:MAX_RERANKED] if ranked[0].score - item.score < RERANK_REACH * weight]
        if len(close) < 2:
            return Outcome("recall", "clear_winner", ranked)
        keys = [item.key for item in close]
        scores = self._ask("rerank", candidates.evidence(keys, with_text=True)).scores
        if scores is None:
            return Outcome("recall", "no_time_to_rerank", ranked)
        if set(scores) != set(keys):
            raise ProviderError("unknown_id", "the reranker named other documents than it was given")
        gains = {key: weight * (score - min(scores.values())) for key, score in scores.items()}
        blended = [
            item._replace(score=item.score + gains[item.key], parts=item.parts | {"rerank": gains[item.key]})
            for item in close
        ]
        return Outcome("rerank", "close_call", sorted(blended, key=lambda item: -item.score) + ranked[len(close) :])

    def _ask(self, task: Task, evidence: list[Evidence]) -> Reply:
        started = time.monotonic()
        try:
            return self._provider.infer(Request(task, self._query, evidence), self._deadline)
        finally:
            self._timings[task] = round(1000 * (time.monotonic() - started), 1)
