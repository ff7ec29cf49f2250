"""The only code that writes a team's registry, or a member's pin."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from teamai_recall.config.documents import dump_yaml, read_yaml
from teamai_recall.config.registry import OFF, Entry, Move, Registry, read_registry, registry_file, require_releasable
from teamai_recall.config.settings import Settings, member_file
from teamai_recall.errors import ArtifactError, TeamAIError
from teamai_recall.knowledge.scope import Scope
from teamai_recall.state import locked, state_of, utc_now, write_atomically
from teamai_recall.storage.stores import store_holding
from teamai_recall.usage.member import member_id

VERSION_PREFIX = "team-recall-v"
PREVIOUS = "previous"
FOLLOW_TEAM = "team"


def register(repo: str, entry: Entry) -> str:
    """Adds a version, and never moves the pointer."""
    with _editing(repo) as registry:
        for version, known in registry.versions.items():
            if (known.run_id, known.evaluation.report) == (entry.run_id, entry.evaluation.report):
                return version
        numbers = [int(found[1]) for name in registry.versions if (found := re.search(r"-v(\d+)$", name))]
        version = f"{VERSION_PREFIX}{max(numbers, default=0) + 1}"
        registry.versions[version] = entry
    return version


def move_pointer(repo: str, settings: Settings, wanted: str) -> str:
    with _editing(repo) as registry:
        if wanted == PREVIOUS:
            target = _roll_back(registry, repo, settings)
        else:
            target = _usable(registry, wanted, repo, settings)
        if target != registry.active:
            registry.active = target
            registry.history.append(Move(version=target, at=utc_now()))
    return target


def pin_for_member(scope: Scope, settings: Settings, wanted: str) -> str:
    registry, file = read_registry(scope.repo), member_file(scope)
    if wanted == PREVIOUS:
        wanted = _earlier(registry, registry.chosen(settings.recall.version, member_id()), scope.repo, settings)
    with locked(f"{scope.state}/registry.lock"):
        data = (read_yaml(file).data if Path(file).exists() else None) or {}
        data["improve"] = data.get("improve") or {}
        recall = data["improve"]["recall"] = data["improve"].get("recall") or {}
        if wanted == FOLLOW_TEAM:
            recall.pop("version", None)
        else:
            recall["version"] = wanted = _usable(registry, wanted, scope.repo, settings)
        write_atomically(file, dump_yaml(data), durable=True)
    return wanted


def _usable(registry: Registry, wanted: str, repo: str, settings: Settings) -> str:
    if wanted == OFF:
        return OFF
    short_for = VERSION_PREFIX + wanted.removeprefix("v")
    version = short_for if wanted not in registry.versions and short_for in registry.versions else wanted
    entry = registry.entry(version)
    store = store_holding(entry.artifact, settings.artifact_store, repo)
    require_releasable(version, entry, store.resolve(entry.evaluation.report))
    store.resolve(entry.artifact)
    return version


def _roll_back(registry: Registry, repo: str, settings: Settings) -> str:
    leaving = registry.active
    target = _earlier(registry, leaving, repo, settings)
    if leaving in registry.versions:
        registry.versions[leaving].status = "revoked"
    return target


def _earlier(registry: Registry, leaving: str | None, repo: str, settings: Settings) -> str:
    """The last version that served before `leaving` and still may, or `off` when there is none."""
    for version in registry.earlier(leaving):
        with suppress(ArtifactError):
            return _usable(registry, version, repo, settings)
    if leaving in (None, OFF):
        raise TeamAIError("there is no earlier version to go back to")
    return OFF


@contextmanager
def _editing(repo: str) -> Iterator[Registry]:
    with locked(f"{state_of(repo)}/registry.lock"):
        registry = read_registry(repo)
        before = registry.model_dump()
        yield registry
        if registry.model_dump() != before:
            write_atomically(registry_file(repo), dump_yaml(registry.model_dump()), durable=True)
