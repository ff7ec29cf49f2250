"""The record of each run, kept beside its files so that reading it needs no Dagster."""

import os
import shutil
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from teamai_recall.config.documents import Strict
from teamai_recall.errors import TeamAIError
from teamai_recall.state import make_private_folder, utc_now, write_atomically
from teamai_recall.storage.artifacts import Artifact

RECORD_FILE = "run.json"
WORK_FOLDER = "work"
RUNS_THAT_KEEP_THEIR_FILES = 3


class StageRecord(Strict):
    seconds: float
    peak_memory_mb: int
    checks: dict[str, bool]
    figures: dict[str, Any]


class Run(Strict):
    format_version: int = 1
    run_id: str
    status: Literal["running", "succeeded", "failed", "interrupted"] = "running"
    started_at: str = Field(default_factory=utc_now)
    process: int = 0
    recipe: str = ""
    version: str | None = None
    verdict: str | None = None
    error: str | None = None
    dataset: str | None = None
    artifacts: dict[str, Artifact] = Field(default_factory=dict)
    stages: dict[str, StageRecord] = Field(default_factory=dict)

    def save(self, folder: Path) -> None:
        make_private_folder(folder)
        write_atomically(folder / RECORD_FILE, self.model_dump_json(indent=1).encode())


def run_folder(state: str, run_id: str) -> Path:
    return Path(state, "runs", run_id)


def read_run(folder: Path) -> Run:
    try:
        run = Run.model_validate_json((folder / RECORD_FILE).read_bytes())
    except (OSError, ValidationError):
        raise TeamAIError(f"there is no readable record of run {folder.name}") from None
    if run.status == "running" and not _is_alive(run.process):
        run.status = "interrupted"
    return run


def recent_runs(state: str, most: int) -> list[Run]:
    """Newest first."""
    runs = []
    for file in sorted(Path(state, "runs").glob(f"*/{RECORD_FILE}"), key=os.path.getmtime, reverse=True)[:most]:
        try:
            runs.append(read_run(file.parent))
        except TeamAIError:
            continue
    return sorted(runs, key=lambda run: run.started_at, reverse=True)


def clear_old_work(state: str) -> None:
    """Working files run to hundreds of megabytes. Records, datasets and stored artifacts stay."""
    for run in recent_runs(state, 50)[RUNS_THAT_KEEP_THEIR_FILES:]:
        if run.status != "running":
            shutil.rmtree(run_folder(state, run.run_id) / WORK_FOLDER, ignore_errors=True)


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return process > 0
