"""Passes a run's record and working files between machines that share nothing but the artifact store."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from teamai_improve.release.retention import claim, discard
from teamai_improve.release.runs import Run
from teamai_recall.state import read_cache, stamp_of, write_cache
from teamai_recall.storage.artifacts import ArtifactStore
from teamai_recall.storage.sealed import downloads_folder

REBUILT = "snapshot/state"
"""The snapshot's index, which is quicker to build than to send."""


def shared_record(store: ArtifactStore, run_id: str) -> Run | None:
    record = store.read(f"runs/{run_id}.json")
    return Run.model_validate_json(record) if record else None


def share_record(store: ArtifactStore, run: Run) -> None:
    store.write(f"runs/{run.run_id}.json", run.model_dump_json().encode())


class Handover:
    def __init__(self, store: ArtifactStore, folder: Path) -> None:
        self._store, self._folder = store, folder

    def fetch(self, run: Run, name: str, path: Path) -> None:
        """Makes `path` what the run's record says that it is, which may be nothing."""
        artifact = run.handed_over.get(name)
        if artifact and self._seen(name) == (artifact.digest, _stamps(path)):
            return
        shutil.rmtree(path, ignore_errors=True)
        if artifact:
            copy = self._store.resolve(artifact)
            with tarfile.open(copy / f"{run.run_id}.tar") as archive:
                archive.extractall(path.parent, filter="data")
            if copy.parent == downloads_folder():
                shutil.rmtree(copy)
            self._note(name, artifact.digest, path)

    def publish(self, run: Run, paths: dict[str, Path], dropped: Iterable[str], owner: str) -> None:
        """The record is written once the files that it names are stored, and before those that it replaces go."""
        before = dict(run.handed_over)
        run.handed_over = {name: before[name] for name in before.keys() - set(dropped)}
        for name, path in paths.items():
            if not path.exists():
                run.handed_over.pop(name, None)
            elif name not in before or self._seen(name) != (before[name].digest, _stamps(path)):
                with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                    with tarfile.open(Path(scratch, f"{run.run_id}.tar"), "w") as archive:
                        archive.add(path, path.name, filter=lambda item: None if item.name == REBUILT else item)
                    run.handed_over[name] = self._store.put(Path(scratch))
                claim(self._store, owner, run.handed_over[name])
                self._note(name, run.handed_over[name].digest, path)
        share_record(self._store, run)
        for name, artifact in before.items():
            if run.handed_over.get(name) != artifact:
                discard(self._store, owner, artifact.name)

    def _seen(self, name: str) -> object:
        return read_cache(f"{self._folder}/handed-over/{name}")

    def _note(self, name: str, digest: str, path: Path) -> None:
        write_cache(f"{self._folder}/handed-over/{name}", (digest, _stamps(path)))


def _stamps(path: Path) -> list[int | None]:
    files = sorted(file for file in (path, *path.rglob("*")) if file.is_file())
    return [stamp_of(file) for file in files if not file.is_relative_to(path.parent / REBUILT)]
