"""One run's folder, and the bookkeeping around each stage."""

import os
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from teamai_improve.inputs.plan import Plan
from teamai_improve.progress import Progress, peak_memory_mb
from teamai_improve.release.runs import WORK_FOLDER, Run, StageRecord, read_run
from teamai_improve.samples.snapshot import Snapshot
from teamai_recall.errors import TeamAIError
from teamai_recall.state import state_of
from teamai_recall.storage.artifacts import ArtifactStore
from teamai_recall.storage.folder import FolderStore
from teamai_recall.storage.stores import open_store

STAGES = (
    "knowledge_revision",
    "redacted_samples",
    "dataset",
    "adapter",
    "model_bundle",
    "evaluation_report",
    "registry_entry",
)


class Check(NamedTuple):
    passed: bool
    evidence: dict[str, Any]


class Outcome(NamedTuple):
    figures: dict[str, Any]
    checks: dict[str, Check]
    tables: dict[str, list[list[str]]] | None = None


class Work:
    def __init__(self, folder: Path) -> None:
        self.folder, self.files = folder, folder / WORK_FOLDER
        self.run = read_run(folder)
        self.snapshot = Snapshot(self.files / "snapshot")
        self.scratch_store = FolderStore(self.files / "store", "scratch:")

    @classmethod
    def begin(cls, folder: Path, plan: Plan) -> "Work":
        Run(run_id=folder.name, recipe=plan.recipe.name, process=os.getpid()).save(folder)
        (folder / WORK_FOLDER).mkdir(exist_ok=True)
        (folder / WORK_FOLDER / "plan.json").write_text(plan.model_dump_json(), encoding="utf-8")
        return cls(folder)

    @cached_property
    def plan(self) -> Plan:
        if not (self.files / "plan.json").exists():
            raise TeamAIError(f"the working files of run {self.run.run_id} are gone; start from knowledge_revision")
        return Plan.model_validate_json((self.files / "plan.json").read_bytes())

    @property
    def state(self) -> Path:
        return Path(state_of(self.plan.repo))

    @property
    def store(self) -> ArtifactStore:
        return open_store(self.plan.settings.artifact_store, self.plan.repo)

    @property
    def dataset(self) -> Path:
        return self.state / "datasets" / Path(str(self.run.dataset)).name

    @property
    def checkpoints(self) -> Path:
        """What the stage under way leaves here is there again when it is resumed, and gone once it has finished."""
        return self.files / "checkpoints"

    def perform(self, name: str, stage: Callable[["Work", Progress], Outcome], say: Callable[[str], None]) -> Outcome:
        run, started = self.run, time.monotonic()
        self._require_sound_before(name)
        # What came after this stage was made from its old result.
        run.stages = {earlier: run.stages[earlier] for earlier in STAGES[: STAGES.index(name)]}
        run.status, run.process, run.error = "running", os.getpid(), None
        run.save(self.folder)
        try:
            progress = Progress(say, self.plan.recipe.budget, sum(done.seconds for done in run.stages.values()))
            progress.enforce_budget()
            outcome = stage(self, progress)
            run.stages[name] = StageRecord(
                seconds=round(time.monotonic() - started, 1),
                peak_memory_mb=peak_memory_mb(),
                checks={claim: check.passed for claim, check in outcome.checks.items()},
                figures=outcome.figures,
            )
            if failed := {claim: check.evidence for claim, check in outcome.checks.items() if not check.passed}:
                run.status, run.error = "failed", f"a check of {name} failed: {failed}"
            elif name == STAGES[-1]:
                run.status = "succeeded"
        except Exception as error:
            known = isinstance(error, TeamAIError | OSError)
            run.status, run.error = "failed", str(error) if known else f"{name}: {type(error).__name__}: {error}"
            raise
        finally:
            run.save(self.folder)
        return outcome

    def _require_sound_before(self, name: str) -> None:
        """Dagster lets an asset be selected alone, whatever its upstream checks said."""
        for earlier in STAGES[: STAGES.index(name)]:
            if earlier not in self.run.stages or not all(self.run.stages[earlier].checks.values()):
                raise TeamAIError(f"{name} needs {earlier} to have finished and passed its checks")
