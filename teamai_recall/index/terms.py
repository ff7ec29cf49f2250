"""Turns Chinese, English and identifiers into index terms. Notes and queries both come through here."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from operator import add
from typing import TypeVar

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

HAN = "\u3400-\u9fff"
MAX_WORD_CHARS = 100
MAX_HAN_KEYWORD = 6
MAX_REMEMBERED = 500_000
STOP_WORDS = frozenset(
    "a an the and or but if of to in on at by for from with as into about is are was were be been being am do does "
    "did doing have has had i me my we our us you your it its this that these those there their they them what "
    "which who why when where how can could should would will shall may might so than then please s t".split()
)

KeyT = TypeVar("KeyT", str, bytes)

_PUNCTUATION = rb"""!"#$%&'()*+,/:;<=>?@[\]^`{|}~"""
_PUNCTUATION_TO_SPACE = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_WIDE_PUNCTUATION = "，。：（）；、"
_CHUNK = re.compile(rf"[{HAN}]+|[^\W{HAN}]+(?:[-.][^\W{HAN}]+)*")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_PIECE = re.compile(r"[^-._]+")
_VERSION = re.compile(r"\d+(?:\.\d+)+")
# Notes state things and questions ask them, so these are rare in notes and would score as if they were the topic.
_QUESTION_WORDS = re.compile(
    "为什么|怎么样|怎么办|是什么|有没有|能不能|什么|怎么|怎样|如何|为何|哪些|是否|能否|请问|[吗呢]"
)
_stemmer = (
    TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()
)


def is_han(text: str) -> bool:
    return "\u3400" <= text[0] <= "\u9fff"


def has_han(text: str) -> bool:
    return any(map(is_han, text))


def chunks(text: str) -> list[str]:
    """Runs of Han characters, and words with their inner dots and hyphens, as typed apart from width."""
    return _CHUNK.findall(unicodedata.normalize("NFKC", text))


def index_terms(text: str) -> str:
    """The terms of `text`, separated by spaces."""
    # A first, rough cut by string methods, which are several times faster than the pattern that makes the exact one.
    if not text.isascii():
        for mark in _WIDE_PUNCTUATION:
            text = text.replace(mark, " ")
    tokens = text.encode(errors="replace").translate(_PUNCTUATION_TO_SPACE).split()
    return " ".join(map(_terms_of_token.__getitem__, tokens))


def query_terms(query: str) -> list[str]:
    topic = _QUESTION_WORDS.sub(" ", simplified(query))
    terms = index_terms(topic).split() or index_terms(query).split()
    return list(dict.fromkeys(terms))


def bilingual_halves(query: str) -> list[str]:
    """The Chinese and the English of bare keywords that are given in both. A sentence has no halves."""
    words = query.split()
    chinese, english = ([word for word in words if has_han(word) == wanted] for wanted in (True, False))
    is_bare = all(len(word) <= MAX_HAN_KEYWORD for word in chinese) and all(index_terms(w).strip() for w in english)
    return [" ".join(half) for half in (chinese, english) if is_bare and 2 <= len(half) < len(words)]


def is_looked_up_in(query: str, text: str) -> bool:
    """Whether the query is bare keywords, with no word of a sentence among them, and `text` holds them all."""
    wanted = [index_terms(chunk).split() for chunk in chunks(query)]
    held = set(index_terms(text).split())
    return bool(wanted) and all(terms and held.issuperset(terms) for terms in wanted)


def name_terms(name: str) -> set[str]:
    """The terms of a name's words and parts, without those of the name as a whole."""
    parts = (
        chunk if is_han(chunk) else " ".join(_PART.findall(" ".join(_PIECE.findall(chunk)))) for chunk in chunks(name)
    )
    return set(index_terms(" ".join(parts)).split())


def simplified(text: str) -> str:
    # GB2312 holds the simplified characters, so most text is settled without loading the converter.
    if text.isascii() or b"?" not in text.replace("?", "").encode("gb2312", "replace"):
        return text
    return _converter()(text)


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def _chunk_terms(chunk: str) -> str:
    if is_han(chunk):
        run = simplified(chunk)
        return " ".join(map(add, run, run[1:])) or run
    if chunk.isdecimal() or (chunk.isalpha() and chunk[1:].islower()):
        return _stems[chunk]
    return " ".join(dict.fromkeys(map(_stems.__getitem__, _identifier_forms(chunk))))


def _identifier_forms(word: str) -> list[str]:
    """An identifier stands for itself and for each of its parts, and a version also for its minor release."""
    versions = _VERSION.findall(word) if "." in word else []
    rest = _VERSION.sub("_", word) if versions else word
    minors = [version.rpartition(".")[0] for version in versions if version.count(".") > 1]
    return [word, *versions, *minors, *_PIECE.findall(rest), *_PART.findall(rest)]


def _stem_of(form: str) -> str:
    # An acronym such as IT or US is no stop word.
    if len(form) > MAX_WORD_CHARS or (form.lower() in STOP_WORDS and not (len(form) > 1 and form.isupper())):
        return ""
    return "".join(_stemmer.analyze(form.lower()))


def _token_terms(token: bytes) -> str:
    if token.isalnum():
        return _chunk_terms(token.decode())
    return " ".join(map(_chunk_terms, chunks(token.decode())))


class _Memo(dict[KeyT, str]):
    """A repeated word costs one dict look-up and no Python call, which is what keeps indexing quick."""

    def __init__(self, compute: Callable[[KeyT], str]) -> None:
        self._compute: Callable[[KeyT], str] = compute

    def __missing__(self, key: KeyT) -> str:
        if len(self) > MAX_REMEMBERED:
            self.clear()
        value = self[key] = self._compute(key)
        return value


_stems = _Memo(_stem_of)
_terms_of_token = _Memo(_token_terms)
