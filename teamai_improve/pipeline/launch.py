"""Starts the job, or the UI, on the one Dagster instance that both share."""

import contextlib
import os
import signal
import sys
import threading
import warnings
from pathlib import Path
from typing import NoReturn

import dagster as dg

from teamai_improve.inputs.recipe import BUILT_IN
from teamai_improve.pipeline.assets import REPO_VARIABLE
from teamai_improve.pipeline.definitions import JOB, definitions
from teamai_improve.release.runs import RECORD_FILE, Run, read_run, run_folder
from teamai_recall.errors import TeamAIError
from teamai_recall.knowledge.scope import Scope
from teamai_recall.state import improve_home, locked, write_atomically


def open_instance() -> dg.DagsterInstance:
    home = Path(improve_home(), "dagster")
    # Two first runs at once would both try to create the database.
    with locked(home / "setup.lock"):
        if not (home / "dagster.yaml").exists():
            write_atomically(home / "dagster.yaml", (BUILT_IN / "dagster.yaml").read_bytes())
        return dg.DagsterInstance.from_config(str(home))


def execute(scope: Scope, recipe: str | None, samples: str | None) -> Run:
    sys.unraisablehook = _repeat_lost_interrupt
    inputs = {"repo": scope.repo, "recipe": recipe or "", "samples": samples or ""}
    config = {
        "ops": {"knowledge_revision": {"config": inputs}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    with open_instance() as instance, contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
        result = definitions.resolve_job_def(JOB).execute_in_process(config, instance, raise_on_error=False)
    folder = run_folder(scope.state, result.run_id)
    if not (folder / RECORD_FILE).exists():
        errors = [event.step_failure_data.error for event in result.get_step_failure_events()]
        raise TeamAIError(next((error.message.strip() for error in errors if error), "the run did not start"))
    run = read_run(folder)
    if run.status == "running":
        run.status = "interrupted"
        run.save(folder)
    return run


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and Dagster's database layer runs many."""
    if issubclass(lost.exc_type, Exception):
        sys.__unraisablehook__(lost)
    else:
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()


def serve_ui(repo: str, port: int) -> NoReturn:
    with open_instance() as instance:
        home = instance.root_directory
    programs = os.path.dirname(sys.executable)
    environment = {"DAGSTER_HOME": home, REPO_VARIABLE: repo, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    options = ["--workspace", str(BUILT_IN / "workspace.yaml"), "--host", "127.0.0.1", "--port", str(port)]
    os.chdir(home)
    os.execve(sys.executable, [sys.executable, "-m", "dagster", "dev", *options], {**os.environ, **environment})
