"""Cuts a note's body into passages that follow its headings and paragraphs."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

PASSAGE_FORMAT = 1
"""Raise it with any change to how a note becomes passages: indexes are then rebuilt, and stored vectors made anew."""
PASSAGE_BYTES = 700
MAX_HEADING_CHARS = 200

_LANDMARK = re.compile(r"\n(?:(#{1,6})[ \t]+([^\n]*)|[ \t]*(`{3,}|~{3,})([^\n]*))")
_LINK_TARGET = re.compile(r"\]\([^()\s]{0,500}\)")
_CUT_POINTS = ("\n\n", "\n", "。", ". ", "，", " ")


class Passage(NamedTuple):
    line: int
    heading: str
    text: str

    def for_model(self, title: str) -> str:
        """The passage as every model reads it, in training and in serving."""
        return " ".join(f"{title} {self.heading}: {without_link_targets(self.text)}".split())


class Section(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...]


def without_link_targets(text: str) -> str:
    return _LINK_TARGET.sub("]", text)


def sections(body: str) -> Iterator[Section]:
    """Each stretch from one heading to the next. A `#` inside a code fence is a comment, not a heading."""
    start, fence = 0, ""
    trail: dict[int, str] = {}
    for mark in _LANDMARK.finditer("\n" + body):
        hashes, heading, ticks, after_ticks = mark.groups()
        if fence:
            if ticks and ticks.startswith(fence) and not after_ticks.strip():
                fence = ""
        elif ticks:
            fence = "" if "`" in after_ticks else ticks
        else:
            yield Section(start, mark.start(), tuple(trail.values()))
            trail = {level: text for level, text in trail.items() if level < len(hashes)}
            trail[len(hashes)] = without_link_targets(heading[:MAX_HEADING_CHARS]).removesuffix(" #").strip()
            start = mark.start()
    yield Section(start, len(body), tuple(trail.values()))


def split_passages(body: str, first_line: int, title: str) -> list[Passage]:
    passages = []
    line, counted_to = first_line, 0
    for (start, end, headings), following in pairwise([*sections(body), Section(0, 0, ())]):
        section = body[start:end]
        if headings and len(following.headings) > len(headings) and "\n" not in section.strip():
            continue  # A bare heading lives on in the trail of the sections below it.
        heading = " > ".join(text for text in headings if text != title)
        for offset, text in _pieces(section):
            line += body.count("\n", counted_to, start + offset)
            counted_to = start + offset
            passages.append(Passage(line, heading, text))
    return passages


def _pieces(section: str) -> Iterator[tuple[int, str]]:
    if not section:
        return
    # Sized in bytes, since a Han character says about as much as three letters.
    size = PASSAGE_BYTES * len(section) // len(section.encode())
    start = 0
    while start < len(section):
        end = len(section)
        if end - start > size * 5 // 4:
            end = _cut_point(section, start + size // 2, start + size)
        text = section[start:end].lstrip()
        if text:
            yield end - len(text), text.rstrip()
        start = end


def _cut_point(text: str, earliest: int, latest: int) -> int:
    for separator in _CUT_POINTS:
        if (found := text.rfind(separator, earliest, latest)) >= 0:
            return found + len(separator)
    return latest
