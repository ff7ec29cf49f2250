"""From a dataset to a registry entry. Torch is imported only when a stage needs it, so the UI loads quickly."""

import math
import tempfile
from pathlib import Path

from teamai_improve.evaluation.report import Report, comparison_rows
from teamai_improve.pipeline.work import Check, Outcome, Work
from teamai_improve.progress import Progress
from teamai_improve.release.registry import register
from teamai_improve.release.runs import clear_old_work
from teamai_improve.samples.dataset import read_dataset
from teamai_recall.config.registry import REPORT_FILE, Entry, Evaluation
from teamai_recall.config.resolution import local_model
from teamai_recall.errors import ArtifactError
from teamai_recall.state import utc_now

MIN_INT8_CORRELATION = 0.9
SUMMARY_METRICS = ("endToEnd", "ndcg@5", "gateRecall", "irrelevantRecall")


def adapter(work: Work, progress: Progress) -> Outcome:
    from teamai_improve.training.train import train

    samples = read_dataset(Path(str(work.run.dataset)))
    trained = train(work.plan.recipe, samples, work.snapshot, work.files / "learnt", work.state / "cache", progress)
    numbers = [*trained.figures.get("losses", ()), *trained.weights.values()]
    sound = Check(all(map(math.isfinite, numbers)), {"losses": trained.figures.get("losses", [])})
    return Outcome(trained.figures | {"weights": trained.weights}, {"training_did_not_diverge": sound})


def model_bundle(work: Work, progress: Progress) -> Outcome:
    from teamai_improve.training.bundle import build_bundles

    recipe = work.plan.recipe
    candidate, base, figures = build_bundles(recipe, work.files / "learnt", work.store, work.scratch_store, progress)
    work.run.artifacts = {"candidate": candidate, "base": base}
    progress.say(f"adapter {figures['adapter']}")
    size, correlation = round(candidate.size / 1e6, 1), figures.get("int8Correlation")
    checks = {
        "bundle_is_within_budget": Check(
            size <= recipe.budget.bundle_mb, {"mb": size, "budgetMb": recipe.budget.bundle_mb}
        ),
        "int8_agrees_with_full_precision": Check(
            correlation is None or correlation >= MIN_INT8_CORRELATION, {"correlation": correlation}
        ),
    }
    return Outcome(figures | {"uri": candidate.uri, "digest": candidate.digest, "sizeMb": size}, checks)


def evaluation_report(work: Work, progress: Progress) -> Outcome:
    from teamai_improve.evaluation.evaluate import evaluate

    recall = work.plan.settings.recall
    candidate, base = (
        local_model(name, store.resolve(work.run.artifacts[name]), work.run.artifacts[name].digest, recall)
        for name, store in (("candidate", work.store), ("base", work.scratch_store))
    )
    report = evaluate(work.plan, work.snapshot, candidate, base, progress)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, REPORT_FILE).write_text(report.model_dump_json(indent=1), encoding="utf-8")
        work.run.artifacts["report"] = work.store.put(Path(folder))
    figures = {
        "verdict": report.verdict,
        "reasons": report.reasons,
        "metrics": report.metrics,
        "report": str(work.store.location(work.run.artifacts["report"]) / REPORT_FILE),
    }
    return Outcome(figures, {}, {"comparison": comparison_rows(report.metrics)})


def registry_entry(work: Work, _: Progress) -> Outcome:
    plan, run = work.plan, work.run
    bundle, stored = run.artifacts["candidate"], run.artifacts["report"]
    report = Report.model_validate_json((work.store.resolve(stored) / REPORT_FILE).read_bytes())
    if report.bundle_digest != bundle.digest:
        raise ArtifactError("the evaluation report judged another bundle; materialise evaluation_report again")
    evaluation = Evaluation(
        verdict=report.verdict,
        reasons=report.reasons,
        golden_hash=report.golden_hash,
        cases=len(report.cases),
        compared_with=[
            str(report.current_version) if n == "current" else n for n in report.metrics if n != "candidate"
        ],
        metrics={
            name: {metric: round(figures[metric], 3) for metric in SUMMARY_METRICS if metric in figures}
            for name, figures in report.metrics.items()
        },
        report=stored,
    )
    entry = Entry(
        status="approved" if report.verdict == "pass" else "rejected",
        created_at=utc_now(),
        run_id=run.run_id,
        recipe=plan.recipe.name,
        recipe_hash=plan.recipe.digest,
        base_model=plan.recipe.base_model.model_dump(),
        tasks=report.tasks,
        knowledge_revision=plan.revision.commits,
        dataset_hash=f"sha256:{Path(str(run.dataset)).name}",
        artifact=bundle,
        evaluation=evaluation,
    )
    clear_old_work(str(work.state))
    run.version, run.verdict = register(plan.repo, entry), report.verdict
    return Outcome({"version": run.version, "verdict": run.verdict, "status": entry.status}, {})
