"""A bounded local log of searches and feedback. It holds no query text."""

import json
import os
from typing import Any

from teamai_recall.state import locked, utc_now

LOG_FORMAT = 1
MAX_LOG_BYTES = 1_000_000


def log_event(state: str, kind: str, **fields: object) -> None:
    file = f"{state}/log/recall.jsonl"
    with locked(f"{state}/log/lock"):
        with open(file, "a") as stream:
            stream.write(json.dumps({"formatVersion": LOG_FORMAT, "at": utc_now(), "kind": kind, **fields}) + "\n")
            full = stream.tell() > MAX_LOG_BYTES
        if full:
            os.replace(file, f"{file}.1")


def read_events(state: str) -> list[dict[str, Any]]:
    """Oldest first."""
    events = []
    for file in filter(os.path.exists, (f"{state}/log/recall.jsonl.1", f"{state}/log/recall.jsonl")):
        with open(file, "rb") as stream:
            for line in stream:
                try:
                    events.append(json.loads(line))
                except ValueError:
                    continue  # A line cut short by a crash or a full disk.
    return events
