"""Turns Chinese, English and identifiers into index terms. Notes and queries both come through here."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from operator import add

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

HAN = "\u3400-\u9fff"
MAX_WORD_CHARS = 100
MAX_CACHED_CHUNKS = 500_000
STOP_WORDS = frozenset(
    "a an the and or but if of to in on at by for from with as into about is are was were be been being am do does "
    "did doing have has had i me my we our us you your it its this that these those there their they them what "
    "which who why when where how can could should would will shall may might so than then please s t".split()
)

_CHUNK = re.compile(rf"[{HAN}]+|[^\W{HAN}]+(?:[-.][^\W{HAN}]+)*")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_PIECE = re.compile(r"[^-._]+")
_VERSION = re.compile(r"\d+(?:\.\d+)+")
# Notes state things and questions ask them, so these are rare in notes and would score as if they were the topic.
_QUESTION_WORDS = re.compile(
    "为什么|怎么样|怎么办|是什么|有没有|能不能|什么|怎么|怎样|如何|为何|哪些|是否|能否|请问|[吗呢]"
)
_stem = (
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
    return " ".join(map(_terms_of_chunk.__getitem__, chunks(text)))


def query_terms(query: str) -> list[str]:
    topic = _QUESTION_WORDS.sub(" ", simplified(query))
    terms = index_terms(topic).split() or index_terms(query).split()
    return list(dict.fromkeys(terms))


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


def _han_terms(run: str) -> str:
    run = simplified(run)
    return " ".join(map(add, run, run[1:])) or run


def _word_terms(word: str) -> str:
    """A word stands for itself and, when it is an identifier, for each of its parts."""
    if len(word) > MAX_WORD_CHARS:
        forms = [piece for piece in _PIECE.findall(word) if len(piece) <= MAX_WORD_CHARS]
    elif word.isalpha() and word[1:].islower():
        forms = [word]
    else:
        versions = _VERSION.findall(word)
        rest = _VERSION.sub(" ", word)
        minors = [version.rpartition(".")[0] for version in versions if version.count(".") > 1]
        forms = [word, *versions, *minors, *_PIECE.findall(rest.replace(" ", "_")), *_PART.findall(rest)]
    # An acronym such as IT or US is no stop word.
    kept = (form.lower() for form in forms if form.lower() not in STOP_WORDS or (len(form) > 1 and form.isupper()))
    return " ".join(dict.fromkeys(_stem.analyze(" ".join(kept))))


class _TermCache(dict[str, str]):
    """A plain dict lookup for each repeated word is what keeps indexing quick in Python."""

    def __missing__(self, chunk: str) -> str:
        if len(self) > MAX_CACHED_CHUNKS:
            self.clear()
        terms = self[chunk] = _han_terms(chunk) if is_han(chunk) else _word_terms(chunk)
        return terms


_terms_of_chunk = _TermCache()
