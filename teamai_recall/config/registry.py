"""The registry's format, and the rule for which of its versions may serve."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from teamai_recall.config.artifacts import Artifact, FolderStore
from teamai_recall.config.documents import Strict, read_yaml
from teamai_recall.errors import ArtifactError, TeamAIError
from teamai_recall.providers.protocol import Task

OFF = "off"
REPORT_FILE = "evaluation.json"

Verdict = Literal["pass", "fail", "inconclusive"]
VersionName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]{0,99}$")]


class BaseModelRef(Strict):
    name: str
    revision: str
    license: str


class Evaluation(Strict):
    verdict: Verdict
    reasons: list[str]
    golden_hash: str
    cases: int
    compared_with: list[str]
    metrics: dict[str, dict[str, float]]
    report: Artifact


class Entry(Strict):
    status: Literal["approved", "rejected", "revoked"]
    created_at: str
    run_id: str
    recipe: str
    recipe_hash: str
    base_model: dict[str, BaseModelRef]
    tasks: list[Task]
    knowledge_revision: dict[str, str]
    dataset_hash: str
    artifact: Artifact
    evaluation: Evaluation


class Move(Strict):
    version: VersionName
    at: str


class Registry(Strict):
    format_version: int = Field(1, ge=1, le=1)
    active: VersionName | None = None
    history: list[Move] = Field(default_factory=list)
    versions: dict[VersionName, Entry] = Field(default_factory=dict)

    def entry(self, version: str) -> Entry:
        if version not in self.versions:
            known = ", ".join(list(self.versions)[-5:]) or "none yet; `teamai improve run` makes one"
            raise TeamAIError(f"{version} is not in the registry (latest versions: {known})")
        return self.versions[version]

    def chosen(self, pin: str | None) -> str | None:
        """A pin wins over the team's pointer, unless its version has been revoked."""
        revoked = pin in self.versions and self.versions[pin].status == "revoked"
        return self.active if revoked or not pin else pin


def registry_file(repo: str) -> Path:
    return Path(repo, "improve/registry/team-recall.yaml")


def read_registry(repo: str) -> Registry:
    file = registry_file(repo)
    return read_yaml(file).validate(Registry) if file.exists() else Registry()


def require_releasable(version: str, entry: Entry, store: FolderStore) -> None:
    """Believes the stored report, which names the bundle that it judged, and not the YAML, which anyone can edit."""
    if entry.status == "revoked":
        raise ArtifactError(f"{version} was revoked")
    report = json.loads((store.resolve(entry.evaluation.report) / REPORT_FILE).read_bytes())
    if report["bundleDigest"] != entry.artifact.digest:
        raise ArtifactError(f"the report of {version} judged another bundle")
    if report["verdict"] != "pass":
        raise ArtifactError(
            f"{version} cannot serve: its verdict is {report['verdict']} ({'; '.join(report['reasons'])})"
        )
