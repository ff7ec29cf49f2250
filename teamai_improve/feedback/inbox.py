"""Reads the episodes that members have sent."""

import contextlib
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from pydantic import ValidationError

from teamai_recall.config.settings import Effective
from teamai_recall.knowledge.scope import Scope
from teamai_recall.signals.episodes import Episode
from teamai_recall.signals.outbox import MAX_EPISODES_PER_DAY, Day
from teamai_recall.state import read_cache, utc_now, write_cache
from teamai_recall.storage.artifacts import ArtifactStore
from teamai_recall.storage.caches import DAY

ByMember = dict[str, list[Episode]]
READERS = 8
SECONDS_TO_SETTLE = 5
"""S3 gives times to the second, so a record as young as this may be replaced without its time changing."""


def team_episodes(scope: Scope, effective: Effective, store: ArtifactStore, days: int) -> ByMember:
    """Oldest first. The local copy is made anew from each listing, so what was withdrawn leaves it too."""
    folder, cache = f"signals/{effective.team}", f"{scope.state}/cache/signals"
    listing, known = store.records(folder), read_cache(cache) or {}
    records = {key: known[key] for key, written in listing.items() if key in known and known[key][0] == written}
    wanted = [key for key in listing if key.rpartition("/")[2] >= utc_now(-days * DAY)[:10]]
    missing = [key for key in wanted if key not in records]
    with ThreadPoolExecutor(READERS) as pool:
        records |= {key: (listing[key], data) for key, data in zip(missing, pool.map(store.read, missing), strict=True)}
    if missing or len(records) != len(known):
        write_cache(cache, {key: item for key, item in records.items() if time.time() - item[0] > SECONDS_TO_SETTLE})
    members: dict[str, dict[str, Episode]] = defaultdict(dict)
    for key in wanted:
        with contextlib.suppress(ValidationError):  # One member's damaged day must not stop the team's run.
            episodes = Day.model_validate_json(records[key][1] or b"").episodes[:MAX_EPISODES_PER_DAY]
            members[key.split("/")[2]] |= {episode.event: episode for episode in episodes}
    return {member: sorted(found.values(), key=lambda episode: episode.at) for member, found in members.items()}


def fair_share(counts: list[int], at_least: int) -> int:
    """The most that one member may contribute: what the second busiest does."""
    return max(at_least, *sorted(counts)[-2:-1], 0)
