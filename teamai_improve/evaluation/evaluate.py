"""Runs the golden cases through every system, and judges the candidate."""

from teamai_improve.evaluation import systems
from teamai_improve.evaluation.metrics import Scored, score
from teamai_improve.evaluation.report import Report
from teamai_improve.evaluation.verdict import BASE, CANDIDATE, CHECKED_KEYWORD, CURRENT, KEYWORD, judge
from teamai_improve.inputs.plan import Plan, golden_shortfall
from teamai_improve.peer import find_peer
from teamai_improve.progress import Progress
from teamai_improve.samples.snapshot import Snapshot
from teamai_recall.config.serving import local_model
from teamai_recall.errors import ArtifactError, TeamAIError
from teamai_recall.index.store import open_index
from teamai_recall.providers.protocol import Model
from teamai_recall.storage.stores import store_holding

PEER = "teamai-cli"


def evaluate(plan: Plan, snapshot: Snapshot, candidate: Model, base: Model, progress: Progress) -> Report:
    doubts = list(filter(None, [golden_shortfall(plan.golden, plan.recipe)]))
    try:
        current = _current_model(plan)
    except ArtifactError as error:
        current = None
        doubts.append(f"the current version cannot be compared with: {error}")
    models = {BASE: base, **({CURRENT: current} if current else {}), CANDIDATE: candidate}
    rows = _measure(plan, snapshot, models, progress) if plan.golden else {}
    verdict, reasons = judge(rows, plan.recipe.gates, doubts, plan.recipe.seed)
    return Report(
        bundle_digest=candidate.digest,
        verdict=verdict,
        reasons=reasons,
        golden_hash=plan.golden_hash,
        tasks=list(candidate.tasks),
        current_version=current.version if current else None,
        metrics={name: row.metrics for name, row in rows.items()},
        by_language={name: row.by_language for name, row in rows.items()},
        cases=[{"id": c.id, **{name: round(row.utility[c.id], 4) for name, row in rows.items()}} for c in plan.golden],
        found={name: row.found for name, row in rows.items()},
    )


def _measure(plan: Plan, snapshot: Snapshot, models: dict[str, Model], progress: Progress) -> dict[str, Scored]:
    def run(name: str, ask: systems.Ask) -> Scored:
        advance, answers = progress.counter(f"evaluating {name}", len(plan.golden)), []
        for case in plan.golden:
            answers.append(ask(case.query))
            advance(1)
        return score(plan.golden, answers)

    rows = {}
    if command := find_peer():
        try:
            with systems.teamai_cli(command, snapshot) as ask:
                rows[PEER] = run(PEER, ask)
        except TeamAIError as error:
            progress.say(f"{error}; its row is left out")
    open_index(snapshot.scope, [])
    rows[KEYWORD] = run(KEYWORD, systems.runtime(snapshot, None))
    rows[CHECKED_KEYWORD] = run(CHECKED_KEYWORD, systems.runtime(snapshot, None, behind_check=True))
    for name, model in models.items():
        with systems.serving(snapshot, model):
            rows[name] = run(name, systems.runtime(snapshot, model, behind_check=True))
            if "rewrite" in model.tasks and "ndcg@5" in rows[KEYWORD].metrics:
                alone = run(f"{name}, rewrite alone", systems.runtime(snapshot, model._replace(tasks=("rewrite",))))
                rows[name].metrics["rewriteGain@5"] = round(
                    alone.metrics["ndcg@5"] - rows[KEYWORD].metrics["ndcg@5"], 4
                )
    return rows


def _current_model(plan: Plan) -> Model | None:
    if plan.current is None:
        return None
    artifact = plan.current.artifact
    bundle = store_holding(artifact, plan.settings.artifact_store, plan.repo).resolve(artifact)
    return local_model(str(plan.current_version), bundle, artifact.digest, plan.settings.recall)
