"""Checks a folder against the SHA-256 manifest that was sealed into it."""

import hashlib
import json
from pathlib import Path

from teamai_recall.errors import ArtifactError

MANIFEST = "manifest.json"


def verified(folder: Path, digest: str, only: list[str] | None = None) -> Path:
    try:
        manifest = (folder / MANIFEST).read_bytes()
        if f"sha256:{hashlib.sha256(manifest).hexdigest()}" != digest:
            raise ArtifactError(f"{folder / MANIFEST} does not match its digest")
        for name, expected in json.loads(manifest)["files"].items():
            if (only is None or name in only) and sha256_of(folder / name) != expected:
                raise ArtifactError(f"{folder / name} does not match its digest")
    except OSError as error:
        raise ArtifactError(f"artifact {digest[:19]} cannot be read from {folder.parent}: {error.strerror}") from None
    return folder


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
