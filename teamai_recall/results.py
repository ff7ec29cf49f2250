"""What a search returns."""

from typing import Any, Literal, NamedTuple

Route = Literal["lexical", "skip", "recall", "rerank", "handback", "fallback"]
Depth = Literal["route", "context", "lookup"]


class Hit(NamedTuple):
    id: str
    path: str
    title: str
    score: float
    snippet: str
    line: int
    heading: str
    type: str
    scope: str
    author: str
    date: str
    tags: list[str]
    votes: float
    matched: list[str]
    missing: list[str]
    sources: list[str]
    related: list[str]
    parts: dict[str, float]


class Recall(NamedTuple):
    route: Route
    reason: str
    detail: str
    version: str | None
    results: list[Hit]
    threshold: float
    rewrites: list[str]
    timings: dict[str, float]
    warnings: list[str]
    beyond_keywords: tuple[str, ...] = ()
    """The results that keyword search alone would not have shown."""

    @property
    def relevant(self) -> bool:
        """The answer to `recall --check`."""
        return bool(self.results) and self.results[0].score >= self.threshold

    def to_json(self, explain: bool = False) -> dict[str, Any]:
        results = [{k: v for k, v in hit._asdict().items() if explain or k != "parts"} for hit in self.results]
        reply = {
            "route": self.route,
            "reason": self.reason,
            "detail": self.detail,
            "version": self.version,
            "relevant": self.relevant,
            "results": results,
        }
        return reply | {"rewrites": self.rewrites, "timingsMs": self.timings} if explain else reply
