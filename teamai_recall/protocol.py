"""The boundary between a search and a model."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

API_KEY_VARIABLE = "TEAMAI_RECALL_API_KEY"
RERANK_REACH = 12.0
"""About the widest gap between two rerank scores. A note further behind than this can buy cannot win."""

Task = Literal["gate", "rewrite", "rerank"]
Decision = Literal["recall", "skip", "handback"]
TASKS: tuple[Task, ...] = ("gate", "rewrite", "rerank")


class Model(NamedTuple):
    provider: str
    version: str
    tasks: tuple[Task, ...]
    timeout_ms: int
    location: str
    """A bundle's folder, or a server's base URL."""
    digest: str = ""
    weights: dict[str, float] | None = None
    """How to blend the score parts, where the model has its own."""
    reranker: tuple[str, str] | None = None
    """The base URL and model name of a separate /v1/rerank server."""
    served_as: str = ""
    """The name that the server must answer to, for a version that was evaluated."""


class Evidence(NamedTuple):
    key: int
    passage: int
    coverage: float
    text: str = ""


class Request(NamedTuple):
    task: Task
    query: str
    evidence: Sequence[Evidence]


class Neighbour(NamedTuple):
    """How close a note is to the query by meaning."""

    key: int
    passage: int
    best: float
    overall: float


class Reply(NamedTuple):
    decision: Decision = "recall"
    queries: Sequence[str] = ()
    neighbours: Sequence[Neighbour] = ()
    scores: Mapping[int, float] | None = None
    """A rerank score for each key that was asked about, or None if there was no time."""


class Health(NamedTuple):
    ok: bool
    detail: str


class ModelProvider(Protocol):
    def health(self) -> Health: ...

    def infer(self, request: Request, deadline: float) -> Reply:
        """Answers by `deadline`, on the clock of `time.monotonic`, or raises ProviderError."""
        ...
