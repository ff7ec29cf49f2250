"""What the pipeline learns on top of the embedder: the gate, the query map and the team's vocabulary."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from teamai_recall.local_model.encoders import Floats, unit
from teamai_recall.local_model.layout import TUNING_FILE, WORDS_FILE
from teamai_recall.local_model.vectors import Shelf, pack
from teamai_recall.providers.protocol import Decision, Evidence, Reply

WORDS_PER_REWRITE = 8


class Tuning(NamedTuple):
    query_map: Floats
    word_vectors: Floats
    words: list[str]
    intent: Floats
    """Weights on the query's vector: does it read like a question for a team's notes?"""
    gate: Floats
    """The weight of the nearest passage's cosine, a bias, and the cosine below which nothing is worth showing."""

    def decide(self, query: Floats, shelf: Shelf, evidence: Sequence[Evidence]) -> Decision:
        # The best keyword match may be a note so new that the shelf lacks it. An unsure gate searches.
        if evidence and evidence[0].key not in shelf.position:
            return "recall"
        closeness = shelf.closeness(query)
        weight, bias, floor = self.gate
        if query @ self.intent + weight * closeness + bias < 0:
            return "skip"
        return "handback" if closeness < floor and not any(item.coverage > 0.5 for item in evidence) else "recall"

    def rewrite(self, query: Floats, shelf: Shelf, evidence: Sequence[Evidence]) -> Reply:
        nearest = np.argsort(-(self.word_vectors @ query))[:WORDS_PER_REWRITE]
        queries = [" ".join(self.words[position] for position in nearest)] if self.words else []
        return Reply(queries=queries, neighbours=shelf.neighbours(unit(query + query @ self.query_map), evidence))

    def save(self, folder: Path) -> None:
        tensors = {
            "queryMap": self.query_map,
            "words": pack(self.word_vectors),
            "intent": self.intent,
            "gate": self.gate,
        }
        safetensors.numpy.save_file(tensors, folder / TUNING_FILE)
        (folder / WORDS_FILE).write_text(json.dumps(self.words))

    @classmethod
    def load(cls, folder: Path) -> "Tuning":
        tensors = safetensors.numpy.load_file(folder / TUNING_FILE)
        words = json.loads((folder / WORDS_FILE).read_bytes())
        return cls(tensors["queryMap"], unit(tensors["words"]), words, tensors["intent"], tensors["gate"])
