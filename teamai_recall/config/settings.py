"""The `improve:` block of teamai.yaml, overlaid by a project's pin and a member's own files."""

import re
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator

from teamai_recall.config.documents import Document, Location, Strict, read_yaml
from teamai_recall.config.inputs import Inputs
from teamai_recall.knowledge.scope import Scope
from teamai_recall.providers.protocol import API_KEY_VARIABLE, TASKS, Task
from teamai_recall.state import improve_home

_VARIABLE = re.compile(r"\$\{([^}]*)\}")
_KEY_NAME = re.compile(r"(?i)(api|access|secret)[-_]?key|token$|secret|password|^key$")


def _split_commas(value: Any) -> Any:
    return re.split(r"\s*[,，]\s*", value.strip()) if isinstance(value, str) else value


Tasks = Annotated[list[Task], BeforeValidator(_split_commas)]


class RecallSettings(Strict):
    enabled: bool = False
    provider: Literal["local", "openai-compatible"] = "local"
    endpoint: str | None = None
    model: str | None = None
    rerank_endpoint: str | None = None
    rerank_model: str | None = None
    timeout_ms: int = Field(1500, ge=1, le=600_000)
    tasks: Tasks = Field(default=list(TASKS))
    fallback: Literal["lexical"] = "lexical"
    version: str | None = None

    @field_validator("endpoint", "rerank_endpoint")
    @classmethod
    def _is_base_url(cls, url: str | None) -> str | None:
        if url is None or _VARIABLE.search(url):
            return url
        parts = urlsplit(url)
        if parts.username or parts.password or parts.query:
            raise ValueError(f"must hold no credentials or query; a key goes in {API_KEY_VARIABLE}")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("expected a URL such as http://localhost:8080/v1")
        return url.rstrip("/")


class Nightly(Strict):
    cron: str = "0 2 * * *"
    timezone: str = "UTC"
    recipe: str | None = None
    push: bool = False


class Settings(Strict):
    recall: RecallSettings = RecallSettings()
    artifact_store: str | None = None
    retention_days: int = Field(30, ge=1, le=36_500)
    nightly: Nightly | None = None


class _SettingsFile(Strict):
    improve: Settings = Settings()


class Effective(NamedTuple):
    settings: Settings
    origins: dict[str, str]


def member_file(scope: Scope) -> str:
    return f"{scope.state}/config.yaml"


def load_settings(scope: Scope, inputs: Inputs) -> Effective:
    project_pin = f"{scope.workspace}/.teamai/improve.yaml" if scope.workspace else None
    files = [f"{scope.repo}/teamai.yaml", project_pin, f"{improve_home()}/config.yaml", member_file(scope)]
    merged: dict[str, Any] = {"recall": {}}
    origins: dict[str, str] = {}
    for file in files:
        if file is None or not inputs.watch(file):
            continue
        document = read_yaml(file)
        given = _block_of(document, inputs).model_dump(exclude_unset=True)
        recall = given.pop("recall", {})
        # Any repo that a member clones can hold this file, so it must not be able to redirect their queries.
        if file == project_pin and (given or set(recall) - {"version"}):
            raise document.error(("improve",), "a project may set only `recall.version`")
        merged |= given | {"recall": merged["recall"] | recall}
        origins |= dict.fromkeys([*given, *(f"recall.{key}" for key in recall)], file)
    return Effective(Settings.model_validate(merged), origins)


def unset_variable(value: str | None) -> str | None:
    """A variable left unexpanded. It is an error only where the setting is used."""
    return found[1] if value and (found := _VARIABLE.search(value)) else None


def _block_of(document: Document, inputs: Inputs) -> Settings:
    if document.data is not None and not isinstance(document.data, dict):
        raise document.error((), "expected `key: value` pairs")
    block = _expand((document.data or {}).get("improve") or {}, ("improve",), document, inputs)
    return document._replace(data={"improve": block}).validate(_SettingsFile).improve


def _expand(value: Any, location: Location, document: Document, inputs: Inputs) -> Any:
    def lookup(variable: re.Match[str]) -> str:
        if not variable[1].startswith("TEAMAI_") or _KEY_NAME.search(variable[1]):
            raise document.error(location, "only TEAMAI_* variables that hold no key can be expanded")
        return inputs.variable(variable[1]) or variable[0]

    if isinstance(value, dict):
        for key in filter(_KEY_NAME.search, value):
            raise document.error((*location, key), f"keys do not belong in a file; set {API_KEY_VARIABLE}")
        return {
            key: _expand(item, (*location, key), document, inputs) for key, item in value.items() if item is not None
        }
    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value
