"""Asks the golden cases of each system under comparison."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from teamai_improve.samples.snapshot import Snapshot
from teamai_recall.config.setup import Setup
from teamai_recall.errors import TeamAIError
from teamai_recall.index.store import open_index
from teamai_recall.providers.local import LocalProvider
from teamai_recall.providers.protocol import Model
from teamai_recall.search import search

WARM_UP_SECONDS = 900
PEER_SECONDS = 600


class Answer(NamedTuple):
    notes: list[str]
    route: str
    reason: str
    milliseconds: float


Ask = Callable[[str], Answer]


def runtime(snapshot: Snapshot, model: Model | None, behind_check: bool = False) -> Ask:
    """The search that members run, less the start of its process."""
    setup = Setup(snapshot.scope, True, model, "", {})

    def ask(query: str) -> Answer:
        started = time.perf_counter()
        recall = search(setup, query)
        notes = [hit.id for hit in recall.results if recall.relevant or not behind_check]
        return Answer(notes, recall.route, recall.reason, 1000 * (time.perf_counter() - started))

    return ask


@contextmanager
def serving(snapshot: Snapshot, model: Model) -> Iterator[None]:
    provider = LocalProvider(model, open_index(snapshot.scope, []).folder)
    shutil.rmtree(f"{snapshot.scope.state}/breakers", ignore_errors=True)
    already_running = provider.is_running()
    try:
        provider.warm_up(WARM_UP_SECONDS)
        yield
    finally:
        if not already_running:
            provider.stop()


@contextmanager
def teamai_cli(command: str, snapshot: Snapshot) -> Iterator[Ask]:
    """As its sub-agent uses it: `--check`, then the search. It gets a home of its own, and opens no connection."""
    with tempfile.TemporaryDirectory() as home:
        repo = Path(shutil.copytree(snapshot.notes, Path(home, "repo"), copy_function=shutil.copyfile))
        (repo / "teamai.yaml").write_text("team: evaluation\nrepo: local\nautoUpdate: false\nusageReport: false\n")
        config = {
            "repo": {"localPath": str(repo), "remote": str(repo)},
            "username": "evaluation",
            "updatePolicy": "skip",
        }
        Path(home, ".teamai").mkdir()
        Path(home, ".teamai/config.yaml").write_text(json.dumps(config))
        environment = {**os.environ, "HOME": home, "TEAMAI_RECALL_DISABLED": "1"}

        def run(*arguments: str) -> str:
            words = [command, "recall", "--dry-run", *arguments]
            try:
                done = subprocess.run(
                    words, env=environment, cwd=home, capture_output=True, check=True, timeout=PEER_SECONDS
                )
            except (subprocess.SubprocessError, OSError, ValueError) as error:
                raise TeamAIError(f"teamai-cli could not be run: {type(error).__name__}") from error
            return done.stdout.decode(errors="replace")

        def ask(query: str) -> Answer:
            started = time.perf_counter()
            # The space keeps a query such as "disable" from being taken for a subcommand.
            output = "" if "NOT_RELEVANT" in run("--check", "--", f"{query} ") else run("--", f"{query} ")
            notes = [os.path.relpath(file, repo) for file in re.findall(r"^File: (.*)$", output, re.MULTILINE)]
            return Answer(notes, "lexical", "", 1000 * (time.perf_counter() - started))

        ask("build the index")
        yield ask
