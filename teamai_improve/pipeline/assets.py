"""The Dagster assets. Each hands the next only the path of the run's folder, by way of its metadata."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from teamai_improve.inputs.plan import make_plan
from teamai_improve.inputs.team import team_scope
from teamai_improve.pipeline import data_stages, model_stages, release_stages
from teamai_improve.pipeline.work import STAGES, Outcome, Work
from teamai_improve.progress import Progress
from teamai_improve.release.runs import run_folder
from teamai_recall.errors import TeamAIError

GROUP = "recall_model"
REPO_VARIABLE = "TEAMAI_IMPROVE_REPO"
FOLDER_KEY = "runFolder"

Stage = Callable[[Work, Progress], Outcome]


class Inputs(dg.Config):
    repo: str = Field(default=os.environ.get(REPO_VARIABLE, ""), description="The team repo's folder.")
    recipe: str = Field(default="", description="A recipe's name or path. Empty for the team's own, or the default.")
    samples: str = Field(default="", description="A file of labelled pairs to train on, in the golden format.")


@dg.asset(group_name=GROUP, description="The commits of every branch that holds knowledge, pinned for this run.")
def knowledge_revision(context: dg.AssetExecutionContext, config: Inputs) -> dg.MaterializeResult[None]:
    try:
        scope = team_scope(config.repo or None)
        plan = make_plan(scope, config.recipe or None, config.samples or None)
    except TeamAIError as error:
        raise dg.Failure(str(error)) from None
    return _perform(
        context, Work.begin(run_folder(scope.state, context.run.run_id), plan), data_stages.knowledge_revision
    )


def _asset(stage: Stage, description: str, checks: Sequence[str] = ()) -> dg.AssetsDefinition:
    name = stage.__name__
    upstream = STAGES[STAGES.index(name) - 1]
    specs = [dg.AssetCheckSpec(claim, asset=name, blocking=True) for claim in checks]

    @dg.asset(name=name, deps=[upstream], group_name=GROUP, description=description, check_specs=specs)
    def materialise(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        yield _perform(context, Work(_folder_of(context, upstream)), stage)

    return materialise


def _folder_of(context: dg.AssetExecutionContext, upstream: str) -> Path:
    """This run's own upstream comes first, since another team's run may be going on at the same time."""
    run_id: str | None = context.run.run_id
    while run_id:
        log = context.instance.get_records_for_run(run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)
        for record in log.records:
            if record.asset_materialization:
                return Path(str(record.asset_materialization.metadata[FOLDER_KEY].value))
        run = context.instance.get_run_by_id(run_id)
        run_id = run.parent_run_id if run else None
    latest = context.instance.get_latest_materialization_event(dg.AssetKey(upstream))
    if not (latest and latest.asset_materialization):
        raise dg.Failure(f"materialise {upstream} first")
    return Path(str(latest.asset_materialization.metadata[FOLDER_KEY].value))


def _perform(context: dg.AssetExecutionContext, work: Work, stage: Stage) -> dg.MaterializeResult[None]:
    name = stage.__name__

    def say(message: str) -> None:
        context.log.info(message)
        print(f"[{STAGES.index(name) + 1}/{len(STAGES)} {name}] {message}", file=sys.stderr, flush=True)

    try:
        outcome = work.perform(name, stage, say)
    except TeamAIError as error:
        raise dg.Failure(str(error)) from None
    record = work.run.stages[name]
    say(f"done in {record.seconds:g} s")
    metadata: dict[str, Any] = {
        **_as_metadata(outcome.figures),
        **{title: _as_table(rows) for title, rows in (outcome.tables or {}).items()},
        "seconds": record.seconds,
        "peakMemoryMb": record.peak_memory_mb,
        FOLDER_KEY: dg.MetadataValue.path(work.folder),
    }
    results = [
        dg.AssetCheckResult(check_name=claim, passed=check.passed, metadata=_as_metadata(check.evidence))
        for claim, check in outcome.checks.items()
    ]
    return dg.MaterializeResult(metadata=metadata, check_results=results)


def _as_metadata(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: dg.MetadataValue.json(v) if isinstance(v, dict | list) else v for name, v in figures.items()}


def _as_table(rows: list[list[str]]) -> dg.MetadataValue[Any]:
    """Not Markdown, in which a note's words could become a link or an image."""
    header, *body = rows
    schema = dg.TableSchema([dg.TableColumn(name) for name in header])
    return dg.MetadataValue.table([dg.TableRecord(dict(zip(header, row, strict=True))) for row in body], schema)


ASSETS = [
    knowledge_revision,
    _asset(
        data_stages.redacted_samples,
        "Queries and their notes, made from a copy of the revision with secrets and personal data masked.",
        ["no_secret_remains", "no_sample_is_a_golden_case"],
    ),
    _asset(
        data_stages.dataset,
        "The samples as Parquet, split for training and validation and named by their content.",
        ["splits_share_no_near_duplicate", "every_row_has_lineage"],
    ),
    _asset(
        model_stages.adapter,
        "The reranker's QLoRA adapter, with the gate, query map and weights fitted to this team.",
        ["training_did_not_diverge"],
    ),
    _asset(
        model_stages.model_bundle,
        "The int8 ONNX models and passage vectors that members download.",
        ["bundle_is_within_budget", "int8_agrees_with_full_precision"],
    ),
    _asset(model_stages.evaluation_report, "The golden cases, run through the real runtime, and the verdict."),
    _asset(release_stages.registry_entry, "The new version in the team's registry. The pointer does not move."),
]
