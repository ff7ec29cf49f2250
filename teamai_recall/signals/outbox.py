"""Carries a member's episodes to the team's store.

Each day is one record that only this member writes, and each search has an id. Sending again therefore replaces and
never adds, whoever else is sending and however long the store was out of reach.
"""

import json
import shutil
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, Field

from teamai_recall.config.settings import Effective, outbox_of, switch_of
from teamai_recall.knowledge.scope import Scope
from teamai_recall.signals.episodes import Episode, episodes_in
from teamai_recall.state import locked, short_hash, utc_now, write_atomically
from teamai_recall.storage.caches import DAY
from teamai_recall.storage.stores import open_store
from teamai_recall.usage.log import forget_shared_fields, read_events
from teamai_recall.usage.member import member_id

KEPT_DAYS = 180
OPEN_DAYS = 3
"""After this, a day that has been sent is deleted here."""
MAX_EPISODES_PER_DAY = 2000


class Day(BaseModel):
    format_version: int = Field(1, alias="formatVersion")
    episodes: list[Episode]


class Outbox:
    def __init__(self, scope: Scope, effective: Effective) -> None:
        self._scope, self._level = scope, effective.settings.signals
        self._store = open_store(effective.settings.artifact_store, scope.repo)
        self._folder = Path(outbox_of(effective.team, effective.settings))
        self._switch = Path(switch_of(effective.team))
        self._remote = f"signals/{effective.team}/{member_id()}"
        self.destination = f"{self._store.uri}/{self._remote}"

    def unsent(self) -> dict[str, bytes]:
        """For each day, exactly the bytes that `send` would write."""
        with locked(f"{self._folder}.lock"):
            return self._unsent()

    def send(self) -> int:
        with locked(f"{self._folder}.lock"):
            days, sent = self._unsent(), self._sent()
            for day, record in days.items():
                self._store.write(f"{self._remote}/{day}.json", record)
                sent[day] = short_hash(record)
                write_atomically(self._folder / "sent", json.dumps(sent).encode())
            for day in sent:
                if day < utc_now(-OPEN_DAYS * DAY)[:10]:
                    (self._folder / f"{day}.json").unlink(missing_ok=True)
        return len(days)

    def set_sharing(self, on: bool) -> None:
        if on:
            self._switch.unlink(missing_ok=True)
        else:
            write_atomically(self._switch, b"")

    def withdraw(self) -> int:
        """Stops sharing, and deletes all that this member has sent or was about to."""
        self.set_sharing(False)
        with locked(f"{self._folder}.lock"):
            shutil.rmtree(self._folder, ignore_errors=True)
            # Another clone of the repo has a log of its own, from which the same searches could come back.
            write_atomically(self._folder / "withdrawn", utc_now().encode(), durable=True)
            forget_shared_fields(self._scope.state)
            days = self._store.records(self._remote)
            self._store.delete(days)
        return len(days)

    def _unsent(self) -> dict[str, bytes]:
        if self._level == "local" or self._switch.exists():
            return {}
        sent = self._sent()
        self._take_in_log(closed={day for day in sent if not (self._folder / f"{day}.json").exists()})
        hidden = {"episodes": {"__all__": {"query"}}} if self._level != "queries" else None
        records = {}
        for file in sorted(self._folder.glob("*.json")):
            if file.stem < utc_now(-KEPT_DAYS * DAY)[:10]:
                file.unlink()
                continue
            record = Day.model_validate_json(file.read_bytes()).model_dump_json(by_alias=True, exclude=hidden).encode()
            if sent.get(file.stem) != short_hash(record):
                records[file.stem] = record
        return records

    def _take_in_log(self, closed: set[str]) -> None:
        marker, days = self._folder / "withdrawn", defaultdict(list)
        since = marker.read_text() if marker.exists() else ""
        for episode in episodes_in(read_events(self._scope.state), self._scope, utc_now(-OPEN_DAYS * DAY)):
            if episode.event and episode.at > since and episode.at[:10] not in closed:
                days[episode.at[:10]].append(episode)
        for day, episodes in days.items():
            file = self._folder / f"{day}.json"
            known = {e.event: e for e in Day.model_validate_json(file.read_bytes()).episodes} if file.exists() else {}
            for episode in episodes:
                # teamai-cli drops its old events, so what was once known of a search is kept.
                earlier = known.get(episode.event)
                kept = earlier if earlier and episode.corrected is None else episode
                known[episode.event] = kept.model_copy(update={"feedback": episode.feedback})
            record = Day(formatVersion=1, episodes=list(known.values())[:MAX_EPISODES_PER_DAY])
            write_atomically(file, record.model_dump_json(by_alias=True).encode(), durable=True)

    def _sent(self) -> dict[str, str]:
        file = self._folder / "sent"
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
