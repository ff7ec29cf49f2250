"""Pass, fail or inconclusive."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from teamai_improve.evaluation.metrics import Scored
from teamai_improve.inputs.recipe import Gates
from teamai_recall.config.registry import Verdict

KEYWORD, CHECKED_KEYWORD, BASE, CURRENT, CANDIDATE = "keyword", "keyword --check", "base", "current", "candidate"
KEY_METRICS = ("ndcg@5", "hitRate@5", "irrelevantRecall", "gateRecall", "fallbackRate", "p95Ms")
PERMUTATIONS = 10_000


class Judgement(NamedTuple):
    verdict: Verdict
    reasons: list[str]


def judge(rows: Mapping[str, Scored], gates: Gates, doubts: list[str], seed: int) -> Judgement:
    """`doubts` are reasons, known beforehand, why no firm verdict can be given. A deployed model has no base."""
    doubts = doubts or [
        f"{metric} is missing for {name}"
        for name in (KEYWORD, CHECKED_KEYWORD, *({BASE} & set(rows)), CANDIDATE)
        for metric in KEY_METRICS
        if name not in rows or metric not in rows[name].metrics
    ]
    if doubts:
        return Judgement("inconclusive", doubts)
    gains = _gains(rows[CANDIDATE], rows[CHECKED_KEYWORD])
    chance = p_value(gains, seed)
    summary = f"end-to-end gain over keyword search is {np.mean(gains):+.3f} (p = {chance:.4f})"
    failures = [*([summary] if np.mean(gains) <= 0 else []), *_regressions(rows, gates), *_broken_limits(rows, gates)]
    if failures:
        return Judgement("fail", failures)
    # A rival that mostly fell back was not measured, and beating it would prove nothing.
    unmeasured = [n for n in (BASE, CURRENT) if n in rows and _unavailable(rows[n]) > gates.max_fallback_rate]
    if unmeasured:
        return Judgement("inconclusive", [f"{name} fell back too often to be compared with" for name in unmeasured])
    if chance >= gates.significance:
        return Judgement("inconclusive", [f"{summary}, which could be chance; more golden cases would tell"])
    return Judgement("pass", [summary])


def what_training_added(rows: Mapping[str, Scored], gates: Gates, seed: int) -> list[str]:
    """Said whatever the verdict, since a pass may be owed to the stock models alone."""
    if not {BASE, CANDIDATE} <= set(rows):
        return []
    gains = _gains(rows[CANDIDATE], rows[BASE])
    chance = p_value(gains, seed)
    outcome = "helped" if chance < gates.significance else "has not been shown to help"
    return [f"training {outcome}: {np.mean(gains):+.3f} over the untuned base (p = {chance:.4f})"]


def p_value(gains: list[float], seed: int) -> float:
    """One-sided and paired: how often flipping the signs at random gives as large a total."""
    chance, values = np.random.default_rng(seed), np.array(gains)
    totals = (values @ chance.choice((-1, 1), len(values)) for _ in range(PERMUTATIONS))
    return (1 + sum(bool(total >= values.sum() - 1e-9) for total in totals)) / (1 + PERMUTATIONS)


def _unavailable(row: Scored) -> float:
    """A reply that came and was turned down does measure the model."""
    return round(row.metrics["fallbackRate"] - row.metrics.get("rejectedReplyRate", 0), 4)


def _gains(candidate: Scored, rival: Scored) -> list[float]:
    return [value - rival.utility[case] for case, value in candidate.utility.items()]


def _regressions(rows: Mapping[str, Scored], gates: Gates) -> Iterator[str]:
    ours = rows[CANDIDATE].metrics
    allowed = {
        "ndcg@5": (1, gates.max_ndcg_drop),
        "hitRate@5": (1, gates.max_hit_rate_drop),
        "irrelevantRecall": (-1, gates.max_irrelevant_recall_rise),
    }
    for name in (KEYWORD, CHECKED_KEYWORD, BASE, CURRENT):
        for metric, (direction, slack) in allowed.items():
            if name in rows and direction * (rows[name].metrics[metric] - ours[metric]) > slack + 1e-9:
                yield f"{metric} is {ours[metric]:.3f} against {rows[name].metrics[metric]:.3f} for {name}"
    if CURRENT in rows and (gain := np.mean(_gains(rows[CANDIDATE], rows[CURRENT]))) <= gates.min_gain_over_current:
        yield f"end-to-end gain over the current version is {gain:+.3f}; it must pass {gates.min_gain_over_current:g}"


def _broken_limits(rows: Mapping[str, Scored], gates: Gates) -> Iterator[str]:
    ours = rows[CANDIDATE].metrics
    limits = {
        "the share of questions silenced": (round(1 - ours["gateRecall"], 4), gates.max_wrongly_silent),
        "the fallback rate": (ours["fallbackRate"], gates.max_fallback_rate),
        "the p95 latency in ms": (ours["p95Ms"], gates.max_p95_ms),
    }
    yield from (f"{what} is {value:g}; the limit is {most:g}" for what, (value, most) in limits.items() if value > most)
    if ours.get("validReplies", 1) < gates.min_valid_replies:
        yield f"the share of valid replies is {ours['validReplies']:g}; it must reach {gates.min_valid_replies:g}"
