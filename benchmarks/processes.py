"""Runs both tools as an agent would: one whole process for each search."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from teamai_improve.evaluation.systems import Answer, Ask, peer_home

TEAMAI = Path(sys.executable).with_name("teamai")


def timed(command: list, **options) -> tuple[str, float]:
    started = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True, **options).stdout
    return output, 1000 * (time.perf_counter() - started)


def peak_mb(command: list) -> int:
    # A child's peak starts from its parent's size, so the parent must be a small process.
    watcher = "import os,sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    return int(timed([sys.executable, "-c", watcher, *command])[0].split()[-1]) // 1000


def resident_peak_mb(process: int) -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) // 1000


def recall_command(repo: Path, version: str | None = None) -> list:
    return [TEAMAI, "recall", "--repo", repo, "--json", "--dry-run", *(["--try", version] if version else []), "--"]


def ours(repo: Path, version: str | None = None) -> Ask:
    def ask(query: str) -> Answer:
        output, milliseconds = timed([*recall_command(repo, version), query])
        reply = json.loads(output)
        return Answer([hit["id"] for hit in reply["results"]], reply["route"], reply["reason"], milliseconds)

    return ask


def teamai_cli(command: Path, repo: Path, home: Path) -> Ask:
    environment = peer_home(home, repo)

    def ask(query: str) -> Answer:
        output, milliseconds = timed([command, "recall", "--dry-run", "--", query], env=environment, cwd=home)
        notes = [os.path.relpath(file, repo) for file in re.findall(r"^File: (.*)$", output, re.MULTILINE)]
        return Answer(notes, "lexical", "", milliseconds)

    return ask


def improve(repo: Path, *arguments, **options) -> dict:
    command = [TEAMAI, "improve", *arguments, "--repo", repo, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, **options)
    if done.returncode not in (0, 3):
        raise SystemExit(f"`improve {' '.join(map(str, arguments))}` failed on {repo}")
    return json.loads(done.stdout)


def report_of(run: dict) -> dict:
    return json.loads(Path(run["stages"]["evaluation_report"]["figures"]["report"]).read_bytes())


def train(repo: Path, *arguments: str) -> dict:
    """A run on `repo`, made once and remembered beside it."""
    record = repo.with_name(f"{repo.name}.run.json")
    if not record.exists():
        started = time.perf_counter()
        run = improve(repo, "run", *arguments)
        record.write_text(json.dumps(run | {"wallSeconds": round(time.perf_counter() - started)}))
    return json.loads(record.read_text())
