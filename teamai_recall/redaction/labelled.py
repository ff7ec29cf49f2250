"""Values that a label calls a password or a key. What is assigned to it is judged first, then its sentence."""

from collections.abc import Iterator
from itertools import chain, pairwise

from teamai_recall.redaction import values
from teamai_recall.redaction.labels import Label, Meaning, labels_in
from teamai_recall.redaction.rules import Finding, compiled
from teamai_recall.redaction.sentences import after_label, before_label
from teamai_recall.redaction.words import Value, true_end, value_at

_ASSIGNMENT = (
    r"""(?:["']?,?\s{1,40}"?value"?[:=]|</\w{1,9}>\s{0,40}<value>"""
    r"""|["'], ?(?=["'][^"'\n]{1,200}["']\))|\((?=["'])"""
    r"""|"?>(?:<!\[CDATA\[)?(?=[^\n]{1,200}</)"""
    r"""|[\\`"'*\]】」]{0,4}+(?: ?[(（][^()（）\n]{1,30}[)）])?\*{0,2}[ \t]{0,40}+"""
    r"(?:(?:: ?[Ss]tr(?:ing)? ?)?(?::=|=>|={1,3})|->|→|[是为為] ?:?|:(?:\*\*(?=\s))?)"
    r"(?:[ \t]?[|>]-?\r?\n)?)[ \t]{0,40}+"
)
_END_OF_CLAUSE = r"""[.,;"'`*]{0,2}(?:\s{0,9}(?:$|[\n#，。；（）])|[^\s!-~]|</|[;&]\w)"""


def find_labelled(text: str, reflowed: bool) -> Iterator[Finding]:
    done = 0
    for label, following in pairwise(chain(labels_in(text), [None])):
        if label and label.start >= done:
            for value in _values_of(text, label, following.start if following else len(text), reflowed):
                done = true_end(text, value)
                yield Finding("password", value.start, done)


def _values_of(text: str, label: Label, following: int, reflowed: bool) -> Iterator[Value]:
    if label.meaning == "account":
        pair = compiled(r"[^\n/。]{0,30}?\w ?/ ?").match(text, label.end, following)
        if pair and (value := value_at(text, pair.end())) and values.can_only_be_password(value.text):
            yield value
        return
    position = label.end
    if (assignment := compiled(_ASSIGNMENT).match(text, position)) and (value := value_at(text, assignment.end())):
        is_masked = not value.text.strip("*")
        if not is_masked and values.is_placeholder(text, assignment.end()):
            return
        is_whole = reflowed or "=" in assignment[0] or bool(compiled(_END_OF_CLAUSE).match(text, value.end))
        if is_secret(label.meaning, value.text, value.is_quoted or (is_whole and "==" not in assignment[0])):
            yield value
        elif not (is_masked or value.is_quoted) and value.text.isalpha() and ":" in assignment[0]:
            yield from after_label(text, label, value.end, following)
            return
        if not text.startswith((" / ", "，"), value.end):
            return
        position = value.end
    yield from after_label(text, label, position, following)
    if label.meaning == "password":
        yield from before_label(text, label)


def is_secret(meaning: Meaning, value: str, stands_apart: bool) -> bool:
    """For a value that stands exactly where the label points."""
    if meaning == "password" and stands_apart:
        return values.may_be_password(value) and not values.is_prose(value)
    if meaning == "maybe key":
        return values.looks_like_key(value)
    is_count = meaning == "key" and value.isdigit()
    return values.looks_like_key(value) or (values.looks_like_password(value) and not is_count)
