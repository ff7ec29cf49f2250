"""Drafts of golden cases. They count for nothing until a person has moved them into the golden file."""

import random
import re
from collections.abc import Iterator
from typing import Any

from teamai_improve.inputs.plan import Plan
from teamai_improve.samples.from_notes import find_pairs
from teamai_improve.samples.seeds import SEED_GATES, seed_lines
from teamai_recall.files.text import decode
from teamai_recall.knowledge.notes import parse_note
from teamai_recall.knowledge.scope import needs_lookup_depth
from teamai_recall.redaction import redact
from teamai_recall.state import short_hash

SPARE = 2
"""Twice as many as a verdict needs, since a reviewer drops some."""


def draft_cases(plan: Plan) -> list[dict[str, Any]]:
    gates, chance = plan.recipe.gates, random.Random(plan.recipe.seed)
    known, wanted = {case.query for case in plan.golden}, SPARE * gates.min_questions
    questions: dict[str, dict[str, Any]] = {}
    for query, note, origin in _questions(plan, wanted + len(known), chance):
        masked = redact(query)[0]
        if (query := re.sub("[`*]", "", masked)) not in known and "****" not in masked:
            questions.setdefault(query, _case(query, "recall", origin))["relevant"][note] = 1
    seeds = [line for name, gate in SEED_GATES.items() if gate == "skip" for line in seed_lines(name)]
    chance.shuffle(seeds)
    skips = [_case(query, "skip", "a generic request") for query in seeds if query not in known]
    return [*list(questions.values())[:wanted], *skips[: SPARE * gates.min_skip_cases]]


def _questions(plan: Plan, most: int, chance: random.Random) -> Iterator[tuple[str, str, str]]:
    """Best first. A heading stands in the very note that it finds, so it makes too easy a question as it is."""
    yield from ((s.query, s.document_id, "a confirmed recall") for s in plan.from_use if s.document_id)
    wanted = {name for name in plan.revision.note_ids if not needs_lookup_depth(name)}
    notes = {name: parse_note(decode(data), name) for name, data in plan.revision.read() if name in wanted}
    for pair in find_pairs(notes, ["faq", "link"], most, chance):
        yield pair.query, pair.note, f"{'a question' if pair.source == 'faq' else 'a link'} in {pair.origin}"
    for pair in find_pairs(notes, ["title", "heading"], most, chance):
        yield pair.query, pair.note, f"a {pair.source} of that note; reword it as you would ask it"


def _case(query: str, gate: str, origin: str) -> dict[str, Any]:
    return {"id": f"draft-{short_hash(query)[:8]}", "query": query, "relevant": {}, "gate": gate, "from": origin}
