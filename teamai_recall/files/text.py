"""Turns a user's file into text."""

import webencodings

from teamai_recall.errors import InputError
from teamai_recall.state import AnyPath

MAX_NOTE_BYTES = 10_000_000


def decode(data: bytes, errors: str = "replace") -> str:
    """UTF-8, or UTF-16 where a byte-order mark says so, with Unix line ends."""
    text: str = webencodings.decode(data, "utf-8", errors)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(file: AnyPath, max_bytes: int, errors: str = "strict") -> str:
    try:
        with open(file, "rb") as stream:
            if stream.seek(0, 2) > max_bytes:
                raise InputError(file, None, f"larger than the limit of {max_bytes // 1_000_000} MB")
            stream.seek(0)
            return decode(stream.read(), errors)
    except OSError as error:
        raise InputError(file, None, error.strerror or str(error)) from None
    except UnicodeDecodeError as error:
        raise InputError(file, error.object.count(b"\n", 0, error.start) + 1, "not UTF-8; save it as UTF-8") from None
