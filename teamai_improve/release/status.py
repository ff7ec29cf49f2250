"""What `teamai improve` shows: the configuration, what is serving, how it is doing and what to do next."""

import statistics
from collections import Counter
from typing import Any

from teamai_improve.inputs.cases import golden_file
from teamai_improve.peer import path_problem
from teamai_improve.release.runs import Run, recent_runs
from teamai_recall.config.inputs import Inputs
from teamai_recall.config.registry import Registry, read_registry
from teamai_recall.config.settings import load_settings
from teamai_recall.config.setup import Setup, load_setup
from teamai_recall.index.store import index_folder
from teamai_recall.knowledge.scope import Scope
from teamai_recall.providers import open_provider
from teamai_recall.providers.breaker import Breaker
from teamai_recall.usage.log import read_events

RECENT_RUNS = 10
RECENT_SEARCHES = 500


def status_of(scope: Scope) -> dict[str, Any]:
    settings, origins = load_settings(scope, Inputs())
    values = settings.model_dump()
    values = {f"recall.{key}": value for key, value in values.pop("recall").items()} | values
    registry, setup, runs = read_registry(scope.repo), load_setup(scope.repo), recent_runs(scope.state, RECENT_RUNS)
    serving = setup.model.version if setup.model else None
    entry = registry.versions.get(serving or "")
    health = _health(scope, setup)
    return {
        "repo": scope.repo,
        "state": scope.state,
        "configuration": {key: {"value": value, "from": origins.get(key, "default")} for key, value in values.items()},
        "active": registry.active,
        "version": serving,
        "evaluation": entry.evaluation.model_dump() if entry else "unevaluated" if serving else None,
        "health": health,
        "recent": _recent_quality(scope),
        "versions": [
            {"version": name, "status": known.status, "verdict": known.evaluation.verdict}
            for name, known in reversed(registry.versions.items())
        ],
        "runs": [
            run.model_dump(include={"run_id", "status", "started_at", "recipe", "version", "verdict"}) for run in runs
        ],
        "next": _next_steps(scope, setup, registry, runs),
    }


def _health(scope: Scope, setup: Setup) -> dict[str, Any]:
    if setup.problem:
        return {"ok": False, "detail": f"searches fall back to keywords: {setup.problem}"}
    if setup.model is None:
        return {"ok": True, "detail": "keyword search; no model is active" if setup.enabled else "Improve is off"}
    health = open_provider(setup.model, index_folder(scope)).health()._asdict()
    if failures := Breaker(scope.state, setup.model).failures():
        last = {"reason": failures.fault, "detail": failures.detail, "inARow": failures.in_a_row}
        health |= {"ok": health["ok"] and not failures.open, "breakerOpen": failures.open, "lastFault": last}
    return health


def _recent_quality(scope: Scope) -> dict[str, Any]:
    events = read_events(scope.state)[-RECENT_SEARCHES:]
    searches = [event for event in events if event["kind"] == "recall"]
    return {
        "searches": len(searches),
        "routes": dict(Counter(event["route"] for event in searches)),
        "fallbackReasons": dict(Counter(event["reason"] for event in searches if event["route"] == "fallback")),
        "medianMs": statistics.median(event["latencyMs"] for event in searches) if searches else None,
        "feedback": dict(
            Counter("positive" if e["positive"] else "negative" for e in events if e["kind"] == "feedback")
        ),
    }


def _next_steps(scope: Scope, setup: Setup, registry: Registry, runs: list[Run]) -> list[str]:
    steps = [path_problem()]
    if not setup.enabled:
        steps.append(f"Set improve.recall.enabled to true in {scope.repo}/teamai.yaml.")
    if not golden_file(scope.repo).exists():
        steps.append(f"Write golden cases in {golden_file(scope.repo)}; no model can pass without them.")
    if runs and runs[0].status in ("failed", "interrupted"):
        steps.append(f"The last run did not finish; see `teamai improve --run {runs[0].run_id}`.")
    newest = next(reversed(registry.versions), None)
    if newest is None:
        steps.append("Train a model with `teamai improve run`.")
    elif registry.versions[newest].status == "approved" and newest != registry.active:
        steps.append(f"{newest} passed; activate it with `teamai improve use {newest}`.")
    elif registry.versions[newest].status == "rejected":
        steps.append(f"{newest} did not pass: {'; '.join(registry.versions[newest].evaluation.reasons)}.")
    return [step for step in steps if step]
