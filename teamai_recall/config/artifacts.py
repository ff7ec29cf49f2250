"""Immutable folders of files, named and checked by SHA-256."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit

from pydantic import Field

from teamai_recall.config.documents import Strict
from teamai_recall.errors import ArtifactError, TeamAIError
from teamai_recall.sealed import MANIFEST, sha256_of, verified
from teamai_recall.state import improve_home, make_private_folder

MEMBER_STORE_SCHEME = "local"


class Artifact(Strict):
    uri: str
    digest: str = Field(pattern=r"^sha256:[0-9a-f]{64}$")
    size: int


class ArtifactStore(Protocol):
    def put(self, folder: Path) -> Artifact: ...

    def resolve(self, artifact: Artifact) -> Path:
        """A local folder with the artifact's files, each checked against its digest."""
        ...


class FolderStore:
    def __init__(self, root: Path, uri: str) -> None:
        self._root, self._uri = root, uri

    def put(self, folder: Path) -> Artifact:
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        listing = {path.relative_to(folder).as_posix(): sha256_of(path) for path in files}
        manifest = json.dumps({"formatVersion": 1, "files": listing}, indent=1).encode()
        name = hashlib.sha256(manifest).hexdigest()
        artifact = Artifact(
            uri=f"{self._uri}/{name}", digest=f"sha256:{name}", size=sum(f.stat().st_size for f in files)
        )
        try:
            self.resolve(artifact)
        except ArtifactError:
            self._root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._root, prefix=".draft-") as scratch:
                draft = Path(shutil.copytree(folder, Path(scratch, name)))
                (draft / MANIFEST).write_bytes(manifest)
                shutil.rmtree(self.location(artifact), ignore_errors=True)
                draft.rename(self.location(artifact))
        return artifact

    def resolve(self, artifact: Artifact) -> Path:
        return verified(self.location(artifact), artifact.digest)

    def location(self, artifact: Artifact) -> Path:
        return self._root / artifact.digest.removeprefix("sha256:")


def open_store(setting: str | None, repo: str) -> FolderStore:
    if setting is None:
        root = Path(improve_home(), "artifacts")
        make_private_folder(root)
        # No path from this machine goes into a registry that others read.
        return FolderStore(root, f"{MEMBER_STORE_SCHEME}://artifacts")
    url = urlsplit(setting)
    if url.scheme not in ("", "file") or "${" in setting:
        raise TeamAIError(f"artifactStore must be a folder or a file:// URL, with its variables set; got {setting}")
    root = Path(repo, Path(unquote(url.path) if url.scheme else setting).expanduser())
    return FolderStore(root, root.as_uri())


def store_holding(artifact: Artifact, setting: str | None, repo: str) -> FolderStore:
    """The configured store, since a shared folder is mounted at different paths; else where the artifact was put."""
    store = open_store(setting, repo)
    if store.location(artifact).exists():
        return store
    return open_store(artifact.uri.rpartition("/")[0] if artifact.uri.startswith("file:") else None, repo)
