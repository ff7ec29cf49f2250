"""What the pipeline learns on top of the embedder: the gate, the query map and the team's vocabulary."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from teamai_recall.local_model.encoders import Floats, unit
from teamai_recall.local_model.layout import TUNING_FILE, WORDS_FILE
from teamai_recall.local_model.vectors import Shelf, pack
from teamai_recall.protocol import Decision, Evidence, Reply

WORDS_PER_REWRITE = 8
WELL_COVERED = 0.5


class Gate(NamedTuple):
    """A support vector machine on the query's vector, plus a term for how near the nearest passage is."""

    examples: Floats
    votes: Floats
    constants: Floats
    """The kernel's sharpness, the weight of nearness, a bias, and the cosine below which nothing is worth showing."""

    def decide(self, query: Floats, shelf: Shelf, evidence: Sequence[Evidence]) -> Decision:
        covered = [item for item in evidence if item.coverage > WELL_COVERED]
        # A note too new to have vectors is one that the gate cannot judge, and an unsure gate searches.
        if any(item.key not in shelf.position for item in covered):
            return "recall"
        sharpness, weight, bias, floor = self.constants
        closeness = shelf.closeness(query)
        if self.votes @ np.exp(2 * sharpness * (self.examples @ query - 1)) + weight * closeness + bias < 0:
            return "skip"
        return "handback" if closeness < floor and not covered else "recall"


class Tuning(NamedTuple):
    query_map: Floats
    word_vectors: Floats
    words: list[str]
    gate: Gate

    def rewrite(self, query: Floats, shelf: Shelf, evidence: Sequence[Evidence], late: Mapping[int, Floats]) -> Reply:
        nearest = np.argsort(-(self.word_vectors @ query))[:WORDS_PER_REWRITE]
        rewritten = " ".join(self.words[position] for position in nearest)
        return Reply(
            queries=[rewritten], neighbours=shelf.neighbours(unit(query + query @ self.query_map), evidence, late)
        )

    def save(self, folder: Path) -> None:
        tensors: dict[str, Any] = {
            "queryMap": self.query_map,
            "words": pack(self.word_vectors),
            "gateExamples": pack(self.gate.examples),
            "gateVotes": self.gate.votes,
            "gateConstants": self.gate.constants,
        }
        safetensors.numpy.save_file(tensors, folder / TUNING_FILE)
        (folder / WORDS_FILE).write_text(json.dumps(self.words))

    @classmethod
    def load(cls, folder: Path) -> "Tuning":
        tensors = safetensors.numpy.load_file(folder / TUNING_FILE)
        gate = Gate(unit(tensors["gateExamples"]), tensors["gateVotes"], tensors["gateConstants"])
        return cls(tensors["queryMap"], unit(tensors["words"]), json.loads((folder / WORDS_FILE).read_bytes()), gate)
