"""teamai-cli's vote files: the team's, which rank notes, and this member's, which count recalls."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from teamai_recall.errors import InputError
from teamai_recall.files.inputs import Inputs
from teamai_recall.knowledge.scope import Scope
from teamai_recall.state import improve_home, locked, read_cache, teamai_home, utc_now, write_atomically, write_cache

MAX_VOTE_FILE_BYTES = 20_000_000
VOTES_PER_RECALL = 0.3

_PLAIN_KEY = re.compile(r"(?i)(?!(?:y|n|yes|no|on|off|true|false|null)$)[^\W\d][\w./-]*")
_RAW_ONLY_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def team_votes(scope: Scope, inputs: Inputs) -> dict[str, float]:
    totals: dict[str, float] = {}
    if not (scope.votes_folder and inputs.watch(scope.votes_folder) and os.path.isdir(scope.votes_folder)):
        return totals
    for entry in os.scandir(scope.votes_folder):
        if not (entry.name.endswith((".yaml", ".yml")) and entry.is_file(follow_symlinks=False)):
            continue
        inputs.watch(entry.path)
        try:
            votes = _read(entry.path)["votes"]
        except InputError:
            continue  # One member's broken file costs only that member's votes.
        for note, vote in votes.items():
            cast = (
                1 if "at" in vote else VOTES_PER_RECALL * vote.get("recalled_count", 0) + vote.get("upvoted_count", 0)
            )
            totals[note] = totals.get(note, 0) + max(cast, 0)
    return totals


def count_recalls(username: str, notes: list[str]) -> None:
    file = f"{teamai_home()}/votes/{os.path.basename(username)}.yaml"
    cache = f"{improve_home()}/cache/votes"
    with locked(f"{improve_home()}/votes.lock"):
        data = _own_votes(file, cache)
        for note, vote in data["votes"].items():
            if "at" in vote:
                data["votes"][note] = {"recalled_count": 1, "upvoted_count": 0, "last_recalled_at": vote["at"]}
        for note in (os.fsencode(name).decode(errors="replace") for name in notes):
            vote = data["votes"].setdefault(note, {"recalled_count": 0, "upvoted_count": 0})
            vote |= {"recalled_count": vote.get("recalled_count", 0) + 1, "last_recalled_at": utc_now()}
            delta = data["deltas"].setdefault(note, {"recalled_delta": 0, "upvoted_delta": 0})
            delta["recalled_delta"] = delta.get("recalled_delta", 0) + 1
        written = "".join(_yaml_lines(data | {"version": 2})).encode()
        write_atomically(file, written)
        write_cache(cache, (written, data))


def _own_votes(file: str, cache: str) -> dict[str, Any]:
    """Importing a YAML parser costs more than a search, so the file is parsed only if someone else wrote it."""
    try:
        with open(file, "rb") as stream:
            content = stream.read(MAX_VOTE_FILE_BYTES)
    except FileNotFoundError:
        return {"version": 2, "votes": {}, "deltas": {}}
    written, data = read_cache(cache) or (None, {})
    return dict(data) if written == content else _read(file)


def _yaml_lines(mapping: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in mapping.items():
        key = name if _PLAIN_KEY.fullmatch(name) else _as_json(name)
        if value and isinstance(value, dict):
            yield f"{indent}{key}:\n"
            yield from _yaml_lines(value, f"{indent}  ")
        else:
            yield f"{indent}{key}: {_as_json(value)}\n"


def _as_json(value: object) -> str:
    """JSON is YAML too, and its quotes keep an id such as `1e3` text for every parser."""
    return _RAW_ONLY_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _read(file: str) -> dict[str, Any]:
    import yaml

    from teamai_recall.files.text import read_text

    try:
        # As text, so that times and ids such as `2024-01-05` or `007` are written back as they were.
        data = yaml.load(read_text(file, MAX_VOTE_FILE_BYTES), yaml.CBaseLoader) or {}
        return {**data, **{part: _with_counts(data.get(part) or {}) for part in ("votes", "deltas")}}
    except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError):
        raise InputError(file, None, "not a vote file; mend or delete it") from None


def _with_counts(records: dict[str, dict[str, str]]) -> dict[str, dict[str, Any]]:
    return {
        note: {name: int(value) if name.endswith(("_count", "_delta")) else value for name, value in record.items()}
        for note, record in records.items()
    }
