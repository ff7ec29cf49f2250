"""What happened around a search, from the events and transcripts that teamai-cli's hooks leave on this machine."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from teamai_recall.state import short_hash, teamai_home
from teamai_recall.usage.log import json_lines

_CITATION = re.compile(r"(?i)<!--\s*teamai:referenced-doc-ids:\s*\[([^\]]{0,2000})\]")


class _Event(BaseModel):
    type: str
    timestamp: str
    session: str = Field(alias="sessionId")
    correction: bool = False
    transcript: str = Field("", alias="transcriptPath")
    interventions: dict[str, int] = {}


@dataclass
class Turn:
    """From a prompt to the agent's stop."""

    session: str
    start: str
    end: str = ""
    transcript: str = ""
    intervened: bool = False
    corrected: bool = False

    @cached_property
    def cited(self) -> set[str]:
        """A transcript holds the whole session, and tool output in it can quote the marker, so both are checked."""
        names = set()
        for entry in _entries_with_citations(self.transcript):
            if entry.get("type") == "assistant" and self.start <= str(entry.get("timestamp", self.end)) <= self.end:
                listed = ",".join(_CITATION.findall(_spoken(entry)))
                names |= {name.strip(" '\"`") for name in listed.split(",")}
        return names - {""}


def events_file() -> str:
    return f"{teamai_home()}/dashboard/events.jsonl"


def read_turns() -> list[Turn]:
    turns: list[Turn] = []
    latest: dict[str, Turn] = {}
    totals: dict[str, int] = defaultdict(int)
    for event in sorted(_events(), key=lambda event: event.timestamp):
        turn = latest.get(event.session)
        if event.type == "prompt_submit":
            if turn:
                turn.corrected = event.correction
                if not turn.end:  # The member cut it short.
                    turn.end, turn.intervened = event.timestamp, True
                    totals[event.session] += 1
            latest[event.session] = Turn(short_hash(event.session), event.timestamp)
            turns.append(latest[event.session])
        elif event.type == "stop":
            total = event.interventions.get("interrupt", 0) + event.interventions.get("toolReject", 0)
            if turn:
                turn.end, turn.transcript = event.timestamp, event.transcript
                turn.intervened |= total > totals[event.session]
            totals[event.session] = total
    return turns


def turn_around(turns: list[Turn], at: str, session: str) -> Turn | None:
    """A search that names no session belongs to a turn only if no other was under way."""
    around = [turn for turn in turns if turn.start <= at <= turn.end and session in ("", turn.session)]
    return around[0] if len(around) == 1 else None


def _events() -> Iterator[_Event]:
    for line in json_lines(events_file()):
        with contextlib.suppress(ValidationError):
            yield _Event.model_validate(line)


def _entries_with_citations(transcript: str) -> Iterator[dict[str, Any]]:
    with contextlib.suppress(OSError), open(transcript, "rb") as lines:
        for line in lines:
            if b"referenced-doc-ids" in line:
                with contextlib.suppress(ValueError):
                    if isinstance(entry := json.loads(line), dict):
                        yield entry


def _spoken(entry: dict[str, Any]) -> str:
    match entry:
        case {"message": {"content": str(text)}}:
            return text
        case {"message": {"content": list(blocks)}}:
            return "\n".join(str(block.get("text", "")) for block in blocks if isinstance(block, dict))
    return ""
