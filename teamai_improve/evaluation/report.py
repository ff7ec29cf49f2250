"""The record of one evaluation. Its digest in the registry is what lets a version serve."""

from typing import Any, NamedTuple

from pydantic import Field

from teamai_improve.inputs.cases import Case
from teamai_recall.config.registry import Verdict
from teamai_recall.files.documents import Strict
from teamai_recall.protocol import Task

COLUMNS = {
    "endToEnd": "End to end",
    "ndcg@5": "nDCG@5",
    "mrr@5": "MRR",
    "hitRate@5": "Hit@5",
    "gateRecall": "Answered",
    "irrelevantRecall": "Irrelevant",
    "fallbackRate": "Fallback",
    "p50Ms": "p50 ms",
    "p95Ms": "p95 ms",
}


class Report(Strict):
    format_version: int = 1
    bundle_digest: str
    verdict: Verdict
    reasons: list[str]
    golden_hash: str
    tasks: list[Task]
    current_version: str | None
    metrics: dict[str, dict[str, float]]
    by_language: dict[str, dict[str, dict[str, float]]]
    cases: list[dict[str, Any]]
    found: dict[str, dict[str, list[str]]] = Field(default_factory=dict)
    """For each system and case, the notes that came back."""
    served_as: str | None = None
    """The name that a model server gives the candidate. An ONNX bundle has none."""


class Change(NamedTuple):
    case: Case
    before: float
    after: float

    @property
    def gain(self) -> float:
        return self.after - self.before


def changes_in(report: Report, golden: list[Case]) -> tuple[str, list[Change]]:
    """The row that the candidate would replace, and each case's score under both, worst change first."""
    rival, cases = "current" if "current" in report.metrics else "keyword --check", {c.id: c for c in golden}
    changes = [Change(cases[row["id"]], row[rival], row["candidate"]) for row in report.cases if rival in row]
    return rival, sorted(changes, key=lambda change: change.gain)


def comparison_rows(metrics: dict[str, dict[str, float]]) -> list[list[str]]:
    """A header, then a row for each system."""

    def cell(figures: dict[str, float], column: str) -> str:
        return "-" if column not in figures else f"{figures[column]:.{0 if column.endswith('Ms') else 3}f}"

    rows = [[name, *(cell(figures, column) for column in COLUMNS)] for name, figures in metrics.items()]
    return [["System", *COLUMNS.values()], *rows]
