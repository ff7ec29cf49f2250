"""Model-written requests that teach the gate, and forms that turn a heading into a question."""

from pathlib import Path

SEED_GATES = {"generic-coding": "skip", "small-talk": "skip", "team-questions": "recall"}
SEED_LICENSE = "teamai-improve seeds, model-written"


def seed_lines(name: str) -> list[str]:
    return (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8").splitlines()
