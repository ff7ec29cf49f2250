"""Reads one Markdown note: front matter, title and passages."""

import hashlib
import re
from typing import Any, NamedTuple

import yaml

from teamai_recall.knowledge.passages import PASSAGE_FORMAT, Passage, sections, split_passages

MAX_FRONT_MATTER_CHARS = 16_000
MAX_TITLE_CHARS = 200

_FRONT_MATTER = re.compile(
    rf"\s*---[ \t]*\n(.{{0,{MAX_FRONT_MATTER_CHARS}}}?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL
)
_FIELD_LINE = re.compile(r"^(\w+)[ \t]*[:：][ \t]*(.*)$", re.MULTILINE)
_CUT_BY_HASH = re.compile(r"^(?:title|tags):[^\n\"']*?[ \t](#[^\s#][^\n]*)", re.MULTILINE | re.IGNORECASE)
_DATE_ONWARDS = re.compile(r"-\d{4}-\d\d-\d\d.*")
_TAG_SEPARATOR = re.compile("[,，、]")
_SHOWN_FIELDS = {"title", "author", "date", "tags", "domain"}


class Note(NamedTuple):
    title: str
    author: str
    date: str
    tags: list[str]
    domain: str
    sources: list[str]
    body: str
    passages: list[Passage]


def note_key(note_id: str, text: str) -> int:
    """Names one wording of one note, in the index and among a bundle's vectors."""
    digest = hashlib.sha256(f"{PASSAGE_FORMAT}\0{note_id}\0{text}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:8]) >> 1


def parse_note(text: str, path: str) -> Note:
    fields, body_start = _front_matter(text)
    body = text[body_start:]
    title = _line(fields.get("title")) or _line(fields.get("name")) or _first_heading(body) or _title_of_file(path)
    passages = split_passages(body, text.count("\n", 0, body_start) + 1, title)
    # Other fields, such as a skill's description, are knowledge too.
    summary = "\n".join(" ".join(_strings(value)) for key, value in fields.items() if key not in _SHOWN_FIELDS).strip()
    if summary or not passages:
        passages.insert(0, Passage(1, "", summary or title))
    tags = [tag for entry in _strings(fields.get("tags")) for tag in _TAG_SEPARATOR.split(entry.strip("[]"))]
    return Note(
        title=title,
        author=_line(fields.get("author")),
        date=re.sub(r"^(\d{4}-\d\d-\d\d)[T ].*", r"\1", _line(fields.get("date"))),
        tags=[_line(tag) for tag in tags if tag.strip()],
        domain=_line(fields.get("domain")).lower(),
        sources=[_line(path) for path in _strings(fields.get("source")) if "://" not in path],
        body=body,
        passages=passages,
    )


def _front_matter(text: str) -> tuple[dict[str, Any], int]:
    block = _FRONT_MATTER.match(text)
    if not block:
        return {}, 0
    try:
        # The base loader keeps every value as typed: `title: 1.10` and `tags: [no]` stay text.
        fields = yaml.load(block[1], yaml.CBaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = None
    if isinstance(fields, dict):
        # To YAML, `title: Bug #42 returns` ends in a comment. Its writer expects to find those words.
        cut_off = {"#": words} if (words := _CUT_BY_HASH.findall(block[1])) else {}
        return {key.lower(): value for key, value in fields.items()} | cut_off, block.end()
    # People write `title: Postmortem: drift`. Take what reads as fields, and keep the whole block searchable.
    return {
        key.lower(): value.strip("\"' ") for key, value in _FIELD_LINE.findall(block[1]) if key.lower() in _SHOWN_FIELDS
    }, 0


def _strings(value: object) -> list[str]:
    # Aliases repeat one string many times; each counts once.
    return list(
        dict.fromkeys(item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))
    )


def _line(value: object) -> str:
    return " ".join(", ".join(_strings(value)).split())[:MAX_TITLE_CHARS]


def _first_heading(body: str) -> str:
    return next((_line(section.headings[0]) for section in sections(body) if section.headings), "")


def _title_of_file(path: str) -> str:
    stem = path.removesuffix("/SKILL.md").rpartition("/")[2].rsplit(".", 1)[0]
    return _line(_DATE_ONWARDS.sub("", stem).replace("-", " ").replace("_", " ")) or "untitled"
