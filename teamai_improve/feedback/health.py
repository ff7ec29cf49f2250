"""How well the notes, and the model, are serving the team."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from teamai_improve.feedback.canary import summary
from teamai_improve.feedback.inbox import ByMember
from teamai_recall.index.terms import STOP_WORDS, chunks, is_han, query_terms
from teamai_recall.knowledge.scope import Scope, needs_lookup_depth
from teamai_recall.signals.episodes import Episode, episodes_in
from teamai_recall.state import utc_now
from teamai_recall.storage.caches import DAY
from teamai_recall.usage.log import read_events

HEALTH_DAYS = 30
LISTED = 10
SEARCHES_TO_CALL_UNFOUND = 100
TOO_MANY_FALLBACKS = 0.05
TOO_MANY_CORRECTIONS = 0.2
WORDS_PER_TOPIC = 4
SEARCHES_SAMPLED = 1000
EVERYDAY_COUNT = 5
EVERYDAY_SHARE = 0.05


def health_of(scope: Scope, members: ByMember, notes: Collection[str]) -> dict[str, Any]:
    """From what the team has sent or, where it has sent nothing, from this member's own log."""
    since = utc_now(-HEALTH_DAYS * DAY)
    episodes = [e for own in members.values() for e in own] or episodes_in(read_events(scope.state), scope, since)
    source = f"{len(members)} member{'s' * (len(members) > 1)}" if members else "this member"
    return knowledge_health([episode for episode in episodes if episode.at >= since], notes, source)


def knowledge_health(episodes: list[Episode], notes: Collection[str], source: str) -> dict[str, Any]:
    assisted = [episode for episode in episodes if episode.route in ("recall", "rerank")]
    found = {note for episode in episodes for note in episode.ids}
    enough = len(episodes) >= SEARCHES_TO_CALL_UNFOUND
    unfound = sorted(note for note in notes if enough and note not in found and not needs_lookup_depth(note))
    health = {
        "source": source,
        **summary(episodes),
        "timeoutRate": round(sum(e.reason == "timeout" for e in episodes) / len(episodes), 3) if episodes else None,
        "contribution": {
            "assistedSearches": len(assisted),
            "showedNotesBeyondKeywords": sum(bool(episode.beyond_keywords) for episode in assisted),
            "succeededOnlyBeyondKeywords": sum(map(_owed_to_the_model, assisted)),
            "keptSilent": sum(episode.route == "skip" for episode in episodes),
        },
        "uncoveredTopics": _topics([episode for episode in episodes if episode.query]),
        "neverFound": {"count": len(unfound), "notes": unfound[:LISTED]},
    }
    return health | {"next": _advice(health)}


def _owed_to_the_model(episode: Episode) -> bool:
    return episode.succeeded and set(episode.confirmed) & set(episode.ids) <= set(episode.beyond_keywords)


def _unanswered(episode: Episode) -> bool:
    # A miss that the member then pointed to a note for is the search's fault, not a gap in the notes.
    return episode.route != "skip" and not episode.confirmed and (not episode.relevant or bool(episode.feedback))


def _topics(episodes: list[Episode]) -> list[dict[str, Any]]:
    """Words that several unanswered searches share. No whole query is shown, since reports outlive a withdrawal."""
    everyday = _everyday_words([episode.query for episode in episodes[-SEARCHES_SAMPLED:] if not _unanswered(episode)])
    waiting = [[word for word in _words(e.query) if word not in everyday] for e in episodes if _unanswered(e)]
    topics: list[dict[str, Any]] = []
    while len(topics) < LISTED:
        top = Counter(word for words in waiting for word in words).most_common(1)
        if not top or top[0][1] < 2:
            break
        word, count = top[0]
        shared = Counter(other for words in waiting if word in words for other in words)
        common = [other for other, times in shared.most_common(WORDS_PER_TOPIC) if times > max(1, count / 2)]
        topics.append({"topic": " ".join(common), "searches": count})
        waiting = [words for words in waiting if word not in words]
    return topics


def _everyday_words(answered: list[str]) -> set[str]:
    """A word that many answered searches hold, such as the product's name, names no gap."""
    counts = Counter(word for query in answered for word in _words(query))
    return {word for word, count in counts.items() if count >= max(EVERYDAY_COUNT, EVERYDAY_SHARE * len(answered))}


def _words(query: str) -> list[str]:
    pairs = [term for term in query_terms(query) if is_han(term)]
    words = [chunk for chunk in chunks(query.lower()) if not is_han(chunk) and chunk not in STOP_WORDS]
    return list(dict.fromkeys(word for word in (*words, *pairs) if len(word) > 1))


def _advice(health: dict[str, Any]) -> list[str]:
    steps = [
        f'Write a note on "{gap["topic"]}": {gap["searches"]} searches found nothing useful.'
        for gap in health["uncoveredTopics"][:3]
    ]
    if health.get("fallbackRate", 0) > TOO_MANY_FALLBACKS:
        timing_out = 2 * health["timeoutRate"] >= health["fallbackRate"]
        cure = "raise improve.recall.timeoutMs" if timing_out else "`teamai recall --explain` shows why"
        steps.append(f"{health['fallbackRate']:.0%} of searches fell back to keywords; {cure}.")
    if health.get("correctionRate", 0) > TOO_MANY_CORRECTIONS:
        steps.append(f"{health['correctionRate']:.0%} of searches were followed by a correction; look for stale notes.")
    if count := health["neverFound"]["count"]:
        steps.append(f"{count} notes were never found; retitle those that matter in the words that people ask with.")
    return steps
