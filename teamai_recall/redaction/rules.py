"""A rule is compiled only once its trigger has stood in a text, because a search pays for that in every process."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

START, END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"


class Finding(NamedTuple):
    kind: str
    start: int
    end: int


class Rule(NamedTuple):
    kind: str
    triggers: str  # Literals between bars. Every match holds one of them.
    pattern: str  # Its group `value`, or else all of it, is what to mask.


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    # Otherwise Han characters count as word characters, and a value that touches Chinese text has no edge.
    return re.compile(pattern, re.ASCII)


def apply(rules: Iterable[Rule], text: str) -> Iterator[Finding]:
    for kind, triggers, pattern in rules:
        if any(trigger in text for trigger in triggers.split("|")):
            for match in compiled(pattern).finditer(text):
                yield Finding(kind, *match.span("value" if "value" in match.re.groupindex else 0))
