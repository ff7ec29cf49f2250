"""A recipe is the whole experiment."""

import hashlib
import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from teamai_recall.config.documents import Strict, read_yaml
from teamai_recall.config.registry import BaseModelRef
from teamai_recall.config.settings import Tasks
from teamai_recall.errors import TeamAIError

BUILT_IN = Path(__file__).parent.parent / "builtin"
DEFAULT_RECIPE = "recall-default"

Source = Literal["title", "heading", "faq", "link", "sentence"]
Share = Annotated[float, Field(ge=0, le=1)]


class PinnedModel(BaseModelRef):
    @model_validator(mode="after")
    def _cannot_move(self) -> Self:
        if not (os.path.isabs(self.name) or re.fullmatch("[0-9a-f]{40}", self.revision)):
            raise ValueError("`revision` must be a full commit hash, since a branch can move")
        return self


class BaseModels(Strict):
    embedder: PinnedModel
    reranker: PinnedModel


class Writers(Strict):
    team: str
    max_tokens: PositiveInt = 200_000
    max_passages: PositiveInt = 200


class Data(Strict):
    sources: list[Source] = Field(["title", "heading", "faq", "link", "sentence"], min_length=1)
    grant: str = Field("team-internal", min_length=1)
    max_samples: int = Field(1500, ge=20, le=50_000)
    max_passages: PositiveInt = 60_000
    max_words: PositiveInt = 5000
    writers: Writers | None = None
    signals: bool = True


class Training(Strict):
    steps: PositiveInt = 100
    learning_rate: PositiveFloat = 3e-4
    rank: int = Field(8, ge=1, le=256)
    layers: PositiveInt = 4


class Budget(Strict):
    minutes: PositiveFloat = 30
    memory_gb: PositiveFloat = 6
    bundle_mb: PositiveFloat = 150


class Gates(Strict):
    min_questions: int = Field(30, ge=2)
    min_skip_cases: PositiveInt = 10
    significance: float = Field(0.05, gt=0, le=0.5)
    min_gain_over_current: Share = 0.005
    max_ndcg_drop: Share = 0.03
    max_hit_rate_drop: Share = 0.05
    max_irrelevant_recall_rise: Share = 0.1
    max_wrongly_silent: Share = 0.1
    max_fallback_rate: Share = 0.02
    max_p95_ms: PositiveFloat = Field(1500, alias="maxP95Ms")


class Recipe(Strict):
    format_version: int = Field(1, ge=1, le=1)
    name: str = Field(pattern=r"^[\w.-]+$")
    base_model: BaseModels
    parameter_budget: PositiveInt
    method: Literal["qlora", "lora"]
    tasks: Tasks = Field(min_length=1)
    max_context_tokens: int = Field(ge=32, le=512)
    deployment: Literal["onnx-int8"]
    seed: int = Field(7, ge=0, lt=2**32)
    data: Data = Data()
    training: Training = Training()
    budget: Budget = Budget()
    gates: Gates = Gates()

    @property
    def digest(self) -> str:
        """Of the settings, so that comments and layout do not count."""
        return f"sha256:{hashlib.sha256(self.model_dump_json().encode()).hexdigest()}"


def team_recipes(repo: str) -> list[Path]:
    return sorted(file for file in Path(repo, "improve/recipes").glob("*") if file.suffix in (".yaml", ".yml"))


def find_recipe(repo: str, name_or_path: str | None) -> Path:
    if name_or_path and Path(name_or_path).is_file():
        return Path(name_or_path).resolve()
    own = team_recipes(repo)
    if not name_or_path and len(own) == 1:
        return own[0]
    wanted = name_or_path or DEFAULT_RECIPE
    known = [*own, *sorted((BUILT_IN / "recipes").glob("*.yaml"))]
    if not name_or_path and own and all(file.stem != wanted for file in own):
        raise TeamAIError(f"this repo has several recipes; name one of: {', '.join(file.stem for file in own)}")
    for file in known:
        if wanted in (file.stem, file.name):
            return file
    raise TeamAIError(f"no recipe `{wanted}`; give a file or one of: {', '.join(dict.fromkeys(f.stem for f in known))}")


def read_recipe(file: Path) -> Recipe:
    return read_yaml(file).validate(Recipe)
