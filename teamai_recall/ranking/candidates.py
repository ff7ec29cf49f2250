"""The notes in the running for one query, each with the parts of its score."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from teamai_recall.index.store import NoteIndex, Table
from teamai_recall.index.terms import bilingual_halves, query_terms
from teamai_recall.protocol import Evidence, Neighbour
from teamai_recall.ranking.graph_boost import Graph
from teamai_recall.ranking.priors import domain_of, prior

POOL = 30
PASSAGES_READ = 600
BREADTH_WEIGHT = 0.15
"""A long note answers more questions than a short one, which BM25's length penalty overlooks."""
KEYWORD_WEIGHTS = {"note": 2.5, "graph": 2.5, "passage": 6.0, "title": 1.4, "rewrite": 4.0, "rerank": 1.0}


class Ranked(NamedTuple):
    key: int
    passage: int
    score: float
    parts: dict[str, float]
    """What each signal added to the score."""


class Candidates:
    def __init__(
        self, index: NoteIndex, query: str, graph: Graph | None = None, lookup: bool = False, size: int = POOL
    ):
        self.index, self._lookup, self._size = index, lookup, max(size, POOL)
        self.terms = query_terms(query)
        self.boosts = graph.boosts(self.terms) if graph else {}
        self.signals: dict[int, dict[str, float]] = {}
        self.best_passage: dict[int, int] = {}
        self._ideal = self._ideal_score(self._answerable(query))
        self._raw: dict[str, dict[int, float]] = {"note": {}, "title": {}, "passage": {}}
        by_note = self._note_scores("body", self._size)
        by_passage = list(self._passage_scores(self.terms))[: self._size]
        by_graph = sorted(self.boosts, key=self.boosts.__getitem__, reverse=True)[: self._size]
        self._admit([*by_note, *by_passage, *self._visible(by_graph)])

    def strength(self, key: int) -> float:
        """How much of the query a note's best passage matches, on a scale that holds for any corpus and query."""
        rarest = _idf(1, self.index.passages.searcher.num_docs)
        return self._raw["passage"].get(key, 0) / (rarest * math.sqrt(len(self.terms) or 1))

    def evidence(self, keys: Iterable[int], with_text: bool = False) -> list[Evidence]:
        found = [Evidence(key, self.best_passage.get(key, 0), self.signals[key]["coverage"]) for key in keys]
        return [item._replace(text=self._model_text(item)) for item in found] if with_text else found

    def add_rewrites(self, queries: Sequence[str], neighbours: Sequence[Neighbour]) -> None:
        """A model may know a note that has just been deleted, so only what the index holds is let in."""
        near = {found.key: found for found in neighbours}
        terms = query_terms(" ".join(queries))
        rewritten = self._passage_scores(terms)
        self._admit([*self._visible(near), *list(rewritten)[: self._size // 3]])
        ideal = self._ideal_score(terms)
        for key, signals in self.signals.items():
            score, passage = rewritten.get(key, (0.0, 0))
            signals["rewrite"] = score / ideal
            self.best_passage.setdefault(key, passage)
        if near:
            self._add_neighbours(near)

    def ranked(self, weights: Mapping[str, float], votes: dict[str, float], count: int) -> list[Ranked]:
        parts = {
            key: {name: weights[name] * value for name, value in signals.items() if weights.get(name) and value}
            for key, signals in self.signals.items()
        }
        # Reading a note costs time, and a prior is too small to lift one from far down.
        shortlist = sorted(parts, key=lambda key: (-sum(parts[key].values()), key))[:count]
        domain = domain_of(self.terms)
        for key in shortlist:
            note = self.index.note(key)
            if bonus := prior(note, domain, votes) + BREADTH_WEIGHT * math.log(len(note.passages)):
                parts[key]["prior"] = bonus
        found = [Ranked(key, self.best_passage.get(key, 0), sum(parts[key].values()), parts[key]) for key in shortlist]
        by_date = sorted(found, key=lambda item: self.index.note(item.key).date, reverse=True)
        return sorted(by_date, key=lambda item: -round(item.score, 6))

    def _add_neighbours(self, near: dict[int, Neighbour]) -> None:
        # A note too new to have vectors is taken to be about as near as the other leaders.
        typical = sorted(near.values(), key=lambda found: -found.best)[:5][-1]
        farthest = min(near.values(), key=lambda found: found.best)
        for key, signals in self.signals.items():
            found = near.get(key) or (typical if signals["passage"] > 0.5 else farthest)
            signals["nearest"], signals["overall"] = found.best - typical.best, found.overall - typical.overall
            if key in near:
                self.best_passage[key] = found.passage

    def _admit(self, keys: Iterable[int]) -> None:
        new = [key for key in dict.fromkeys(keys) if key not in self.signals]
        if not new:
            return
        self._raw["note"] |= self._note_scores("body", len(new), new)
        self._raw["title"] |= self._note_scores("title", len(new), new)
        for key, (score, passage) in self._passage_scores(self.terms, new).items():
            self._raw["passage"][key], self.best_passage[key] = score, passage
        self.signals |= {key: {} for key in new}
        tops = {name: max(scores.values(), default=0) or 1 for name, scores in self._raw.items()}
        tops["note"] = max(self._raw["note"].get(key, 0) + self.boosts.get(key, 0) for key in self.signals) or 1
        for key, signals in self.signals.items():
            signals |= {name: scores.get(key, 0) / tops[name] for name, scores in self._raw.items()}
            signals["graph"] = self.boosts.get(key, 0) / tops["note"]
            signals["coverage"] = self._raw["passage"].get(key, 0) / self._ideal

    def _note_scores(self, field: str, limit: int, among: list[int] | None = None) -> dict[int, float]:
        keys, scores, _ = self._search(self.index.notes, field, self.terms, limit, among)
        return dict(zip(keys, scores, strict=True))

    def _passage_scores(self, terms: list[str], among: list[int] | None = None) -> dict[int, tuple[float, int]]:
        """For each note, best first, the score and number of its best passage."""
        limit = max(PASSAGES_READ, 4 * self._size)
        keys, scores, numbers = self._search(self.index.passages, "body", terms, limit, among, "number")
        best: dict[int, tuple[float, int]] = {}
        for key, score, number in zip(keys, scores, numbers, strict=True):
            best.setdefault(key, (score, number))
        # A few long notes can fill the list; the others still deserve their score.
        if among and len(keys) == limit and (rest := [key for key in among if key not in best]):
            best |= self._passage_scores(terms, rest)
        return best

    def _search(
        self, table: Table, field: str, terms: list[str], limit: int, among: list[int] | None, also: str = ""
    ) -> tuple[list[int], list[float], list[int]]:
        conditions = [table.among(among)] if among else [] if self._lookup else [table.without_lookup_pages()]
        hits = table.top(field, terms, limit, *conditions) if terms else []
        return table.numbers("key", hits), [score for score, _ in hits], table.numbers(also, hits) if also else []

    def _visible(self, keys: Iterable[int]) -> list[int]:
        notes, wanted = self.index.notes, list(keys)
        conditions = [notes.among(wanted), *([] if self._lookup else [notes.without_lookup_pages()])]
        return sorted(notes.numbers("key", notes.meeting(len(wanted), *conditions))) if wanted else []

    def _answerable(self, query: str) -> list[str]:
        """The terms, less a half that only repeats the other in a language that the notes do not use."""
        searcher = self.index.passages.searcher
        known = {term for term in self.terms if searcher.doc_freq("body", term)}
        return next((terms for terms in map(query_terms, bilingual_halves(query)) if known <= set(terms)), self.terms)

    def _ideal_score(self, terms: list[str]) -> float:
        searcher = self.index.passages.searcher
        return sum(_idf(searcher.doc_freq("body", term), searcher.num_docs) for term in terms) or 1

    def _model_text(self, item: Evidence) -> str:
        note = self.index.note(item.key)
        return note.passage(item.passage).for_model(note.title)


def _idf(holders: int, total: int) -> float:
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))
