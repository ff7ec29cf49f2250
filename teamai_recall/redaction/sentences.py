"""Values that a sentence ties to a label, as in "we changed the password to ..."."""

from collections.abc import Iterator

from teamai_recall.redaction import values
from teamai_recall.redaction.labels import Label, Meaning
from teamai_recall.redaction.rules import compiled
from teamai_recall.redaction.words import Value, value_at

REACH = 80

_LINK = (
    r"(?i)(?:^|\b(?:is|was|are|to|be|now|still|remains|use|try|with)|[是为為成用填:=|/→—-]|输入|如下|默认)"
    r"[\s了]{0,40}(?:```\w{0,9}\s{1,9})?$"
)
_STATEMENT = r"(?: is| to)? ?|[^，]{0,6}(?:改|设|置|认|都|还)[是为成]了?:? ?"
_END_OF_SENTENCE = r"[。；]|\.\s|(?<![:\s])(?<!```)(?<!```text)(?<!```bash)[ \t\r]{0,9}\n"
_BEFORE_LABEL = (
    r"(?:(?<= )(?:as|is|for) (?:the|your|a|its)(?: \w+)? |(?<= )(?:when|at|if) [a-z ]{1,30}"
    r"|(?:作为|就是|是)[^\s!-~，。]{0,6})$"
)


def after_label(text: str, label: Label, position: int, following: int) -> Iterator[Value]:
    limit = min(label.end + REACH, following + 1)
    block = compiled(r"\*{0,2}\s{1,9}```\w{0,9}\s").match(text, position)
    if end := compiled(_END_OF_SENTENCE).search(text, block.end() if block else position, limit):
        limit = end.start()
    for word in compiled(r"[!-~]+|[“‘「『【]").finditer(text, position, min(limit + 1, len(text))):
        # A word that touches an English label is the rest of a name or a path.
        is_rest_of_name = word.start() == label.end and text[label.start].isascii()
        start = word.start() + (word[0][0] in ":=" or (word[0].startswith("(") and word[0].endswith(")")))
        if start > limit or start < position or is_rest_of_name or not (value := value_at(text, start)):
            continue
        if _is_meant(label.meaning, text[label.end : start], value) and not values.is_placeholder(text, start):
            yield value
            position = value.end


def _is_meant(meaning: Meaning, gap: str, value: Value) -> bool:
    """`gap` is what the sentence says between the label and the value."""
    word = value.text
    if len(word) < 4 or (word.isalpha() and word.islower() and not value.is_quoted and gap.isascii()):
        return False
    is_linked = bool(compiled(_LINK).search(gap))
    if meaning == "password":
        if compiled(_STATEMENT).fullmatch(gap) and _is_plainly_stated(gap, value):
            return values.may_be_password(word) and not values.is_prose(word)
        is_tied = is_linked and not values.may_be_commit(word)
        return values.looks_like_password(word) if is_tied else values.can_only_be_password(word)
    if meaning == "key":
        is_close = not gap.isascii() and len(gap) < 10 and not values.may_be_commit(word)
        if (is_linked or is_close) and values.looks_like_key(word):
            return True
        is_stated = gap in (" is ", "是", "为") and not word.isdigit()
        return is_linked and (values.looks_like_password if is_stated else values.can_only_be_password)(word)
    is_next = is_linked and (len(gap) < 8 or gap.endswith("/ "))
    return is_next and (values.looks_like_key if meaning == "maybe key" else values.can_only_be_password)(word)


def _is_plainly_stated(gap: str, value: Value) -> bool:
    """Even a plain word is the password when it is quoted, or stands in a Chinese sentence."""
    is_words = value.text.replace(" ", "").isalnum() and not value.text.isupper()
    return is_words and (value.is_quoted or not gap.isascii())


def before_label(text: str, label: Label) -> Iterator[Value]:
    """As in "use this as the password"."""
    offset = max(label.start - REACH, 0)
    if link := compiled(_BEFORE_LABEL).search(text, max(label.start - 40, 0), label.start):
        word = compiled(r"(?<![!-~])[!-~]++ ?$").search(text, offset, link.start())
        if word and (value := value_at(text, word.start())) and values.can_only_be_password(value.text):
            yield value
