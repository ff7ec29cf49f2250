"""Knows which Dagster runs are still alive. One that was killed stays STARTED, and would hold up the queue for good."""

import contextlib
from functools import cache

import dagster as dg

from teamai_improve.release.runs import life_sign
from teamai_recall.state import is_locked, locked

_held_until_exit = contextlib.ExitStack()


@cache
def show_life(attempt: str) -> None:
    with locked(life_sign("sweep.lock")):
        _held_until_exit.enter_context(locked(life_sign(attempt)))


def fail_killed_runs(instance: dg.DagsterInstance) -> None:
    with locked(life_sign("sweep.lock")):
        for sign in life_sign("").iterdir():
            if not is_locked(sign):
                if (run := instance.get_run_by_id(sign.name)) and not run.is_finished:
                    instance.report_run_failed(run, "Its process was killed.")
                sign.unlink()
