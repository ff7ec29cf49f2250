"""Deletes what is old and that no registry names.

A registered version is never deleted, whatever its status, since nobody can see which one a teammate has pinned.
"""

import time
from pathlib import Path

from teamai_improve.release.committed import registries_on_all_branches
from teamai_improve.release.runs import old_work
from teamai_recall.config.registry import registry_file
from teamai_recall.config.settings import Settings
from teamai_recall.files.text import decode
from teamai_recall.signals.outbox import KEPT_DAYS
from teamai_recall.state import state_of
from teamai_recall.storage.artifacts import Artifact, ArtifactStore
from teamai_recall.storage.caches import DAY, artifacts_in_use, clear, old_caches
from teamai_recall.storage.stores import open_store


def claim(store: ArtifactStore, owner: str, artifact: Artifact) -> None:
    """Teams may share a store, so each clears only what its own runs put there."""
    store.write(f"claims/{owner}/{artifact.name}", b"")


def discard(store: ArtifactStore, owner: str, name: str) -> None:
    store.remove(name)
    store.delete([f"claims/{owner}/{name}"])


def clear_old(repo: str, settings: Settings, team: str, owner: str, dry_run: bool = False) -> list[str]:
    """Returns what was deleted."""
    store, days = open_store(settings.artifact_store, repo), settings.retention_days
    names = _unreferenced(store, repo, owner, days)
    signals = _older(store.records(f"signals/{team}"), KEPT_DAYS)
    paths: list[Path] = [*old_work(state_of(repo), days), *old_caches(days)]
    if not dry_run:
        for name in names:
            discard(store, owner, name)
        store.delete(signals)
        clear(paths)
    return [*(f"{store.uri}/{key}" for key in (*names, *signals)), *map(str, paths)]


def _unreferenced(store: ArtifactStore, repo: str, owner: str, days: int) -> list[str]:
    claims, own = store.records("claims"), f"claims/{owner}/"
    old = {key.removeprefix(own) for key in _older(claims, days) if key.startswith(own)}
    old -= {key.rpartition("/")[2] for key in claims if not key.startswith(own)} | artifacts_in_use()
    if not old:
        return []
    file = registry_file(repo)
    named = registries_on_all_branches(repo) + (decode(file.read_bytes()) if file.exists() else "")
    return sorted(name for name in old if len(name) == 64 and name.isalnum() and name not in named)


def _older(records: dict[str, float], days: int) -> list[str]:
    return [key for key, written in records.items() if time.time() - written > days * DAY]
