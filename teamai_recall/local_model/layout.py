"""The files of a bundle, and where its process listens."""

import os

from teamai_recall.errors import ProviderError
from teamai_recall.state import improve_home, short_hash

BUNDLE_FORMAT = 1
SETTINGS_FILE = "bundle.json"
TOKENIZER_FILE = "tokenizer.json"
EMBEDDER_FILE = "embedder.onnx"
RERANKER_FILE = "reranker.onnx"
TUNING_FILE = "tuning.safetensors"
VECTORS_FILE = "vectors.safetensors"
WORDS_FILE = "words.json"


def socket_path(digest: str) -> str:
    # Not under the state folder: a socket's path may be only about 100 bytes long.
    folder = f"/tmp/teamai-improve-{os.getuid()}"
    os.makedirs(folder, mode=0o700, exist_ok=True)
    status = os.lstat(folder)
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise ProviderError("provider_error", f"{folder} is not private to this user")
    # After an upgrade, a process that still runs the old code is left to go idle.
    return f"{folder}/{short_hash(improve_home(), digest, __file__, os.stat(__file__).st_mtime_ns)}"
