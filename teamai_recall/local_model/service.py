"""Answers gate, rewrite and rerank requests from one bundle."""

import json
import threading
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from teamai_recall.index.terms import is_looked_up_in
from teamai_recall.local_model import layout
from teamai_recall.local_model.encoders import Encoder, Floats, Reader
from teamai_recall.local_model.library import Library
from teamai_recall.local_model.tuning import Tuning
from teamai_recall.local_model.vectors import load_vectors
from teamai_recall.protocol import Evidence
from teamai_recall.storage.sealed import verified

MAX_LIBRARIES = 3
SAFETY_FACTOR = 2.0


class Service:
    def __init__(self, bundle: str, digest: str, index_folder: str) -> None:
        folder = verified(Path(bundle), digest)
        settings = json.loads((folder / layout.SETTINGS_FILE).read_bytes())
        reader = Reader(Tokenizer.from_file(str(folder / layout.TOKENIZER_FILE)), settings["maxContextTokens"])
        embedder = Encoder(folder / layout.EMBEDDER_FILE, reader, shares_machine=True)
        self._reranker = Encoder(folder / layout.RERANKER_FILE, reader, shares_machine=True)
        self._tuning = Tuning.load(folder)
        shipped = load_vectors(folder / layout.VECTORS_FILE)

        @lru_cache(MAX_LIBRARIES)
        def library(index: str) -> Library:
            return Library(index, shipped, settings["embedderId"], embedder.embed, settings["passagesPerNote"])

        @lru_cache(64)
        def vector(query: str) -> Floats:
            embedded: Floats = embedder.embed([query])[0]
            return embedded

        self._library, self._vector, self._embed = library, vector, embedder.embed
        self._reranking = threading.Lock()
        self._seconds_per_passage = 0.015
        library(index_folder).shelf()

    def answer(self, message: dict[str, Any]) -> dict[str, Any]:
        library = self._library(message["index"])
        if message["task"] == "status":
            library.shelf()
            return {"pending": library.pending()}
        query, evidence = message["query"], [Evidence(*item) for item in message["evidence"]]
        if message["task"] == "gate":
            # Someone who types an error code or a name from the notes wants those notes, however odd it reads.
            if any(is_looked_up_in(query, item.text) for item in evidence):
                return {"decision": "recall"}
            return {"decision": self._tuning.gate.decide(self._vector(query), library.shelf(), evidence)}
        if message["task"] == "rewrite":
            shelf = library.shelf()
            # Without this, a note whose answer lies far down would be judged by its opening alone.
            texts = {item.key: item.text for item in evidence if item.text and shelf.lacks(item)}
            late = dict(zip(texts, self._embed(list(texts.values())), strict=True)) if texts else {}
            return self._tuning.rewrite(self._vector(query), shelf, evidence, late)._asdict()
        return {"scores": self._rerank(query, evidence, message["seconds"])}

    def _rerank(self, query: str, evidence: list[Evidence], seconds: float) -> list[tuple[int, float]] | None:
        """One at a time; a caller whose turn would come too late is told so, and keeps the order that it has."""
        spare = seconds - SAFETY_FACTOR * self._seconds_per_passage * len(evidence)
        if spare <= 0 or not self._reranking.acquire(timeout=spare):
            self._seconds_per_passage *= 0.9  # One slow moment must not switch reranking off for good.
            return None
        try:
            started = time.monotonic()
            scores = self._reranker.score(query, [item.text for item in evidence])
            self._seconds_per_passage = (time.monotonic() - started) / len(evidence)
        finally:
            self._reranking.release()
        return [(item.key, float(score)) for item, score in zip(evidence, scores, strict=True)]
