"""Tells a secret from the placeholders, code and ordinary words that stand in the same places."""

from teamai_recall.redaction.rules import compiled

_PLACEHOLDER = (
    r"(?:\$?\{\{[^{}\n]{1,80}\}\}|[$#]\{[^{}\n]{1,80}\}|\$\([\w -][^()\n]{0,180}\)|%\(\w+\)s|%[A-Z_]+%|%[sv]"
    r"|\$(?:[A-Z][A-Z_\d]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)(?![!-&(*+<-_])"
    r"|\\?<[^<>\n!@#$%^&*]{1,60}>|\{[A-Za-z_.]{0,40}\}|\[[A-Za-z_ -]{0,40}\]|&lt;[\w -]{1,40}&gt;|ENC\([\w+/=]+\)"
    r"|(?i:[\w-]{0,10}?x{3,}+|your[a-z_-]*|redacted|placeholder|todo|tbd|n/a)|\*{3,}+|\.{3,}+|!(?:Ref|Sub|GetAtt|ImportValue|vault|secret))"
    r"""(?=[\s"'`,;:@&)\]}<|\\/]|[.*]*+(?![!-~])|$)"""
)
_CODE = (
    r"(?:[a-z+-]{2,12}://|arn:|--?[a-z][a-z-]+(?:=|$)|.*(?:\]\([\w/#.:-]{6}|\$\{\w{3}|\{\{\w{3}|\[a-z)).*"
    r"|(?:~|\.{1,2})?(?:/[a-z._][\w.-]*)(?:/[\w.-]+)+/?|(?:~|\.{1,2})/[\w.-]+|/[a-z]+|[A-Z]:\\.*|[a-z_-]+(?:/[a-z_.-]+)+"
    r"""|(?:[A-Za-z_]{2,}\d?\.)*(?:[A-Z]?[a-z_]{2,}|[A-Z]{2,}){1,6}+(?:\d\d[a-z]*)?[(\[](?:["'$].*|[\w.,=]*[)\]].*|[a-z_]*)"""
    r"|(?:[a-z_]{2,}|[A-Z][a-z]+|\$this|\.Values)(?:(?:\.|->|::)[A-Za-z_]{2,})+"
)
_NOT_A_VALUE = (
    r"(?i)(?:str(?:ing)?|text|bytes|int(?:eger)?|bool(?:ean)?|(?:var)?char|object|any|secretstr|null|none|nil|undefined"
    r"|true|false|yes|empty|required|optional|type|value|description|default|hidden|enabled|disabled|valuefrom"
    r"|(?:[a-z_-]*[_-]|new|old|db|user|my|raw|hashed|auth|master)?(?:pass(?:word|wd)?|pwd|secret|token|key))"
)
_TECHNICAL = (
    r"(?i:(?:hmac|[ehr]s|sha|md|aes|rsa|sm|utf|base|pbkdf|pkcs|argon|oauth|tlsv?|ipv|ed|x|win|http|u?int|float|log)"
    r"-?(?:sha)?\d{1,5}(?:[a-z]{1,3}\d?)?(?:-\w+)*)|[vV]?\d+(?:\.[\dx]+)+[\w.+-]*|\d{1,4}-?(?:[a-z]{1,7}|[KMGT]i?B)|\d{4}-\d\d-\d\d.*"
    r"|[A-Z]{1,2}\d{3,5}|[A-Z][A-Z\d]*(?:[_-][A-Z\d]+)+|#\d+|[a-z][a-z\d]*(?:[_./:-]+[a-z\d]+)*[_./:-][a-z]+\d?"
    r"|[a-z]+(?:[_-][a-z\d]+)*[_-]v?\d{1,2}|[A-Za-z_.-]{3,}=.*|[\w./-]+\.[a-z]{2,4}(?::\d+)?|[a-z]+@[a-z\d.%-]*[a-z%]"
    r"|\*{0,2}[A-Za-z][A-Za-z-]+[*?!]{0,3}"
)
_HEXADECIMAL = r"[0-9a-f]{7,}|[0-9A-F]{16,}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


def is_placeholder(text: str, start: int = 0) -> bool:
    return bool(compiled(_PLACEHOLDER).match(text, start, start + 200))


def may_be_password(value: str) -> bool:
    """For a value that stands exactly where a password goes, so even a plain word counts."""
    is_other = is_placeholder(value) or _is(_NOT_A_VALUE, value) or (_is(_CODE, value) and not _is_jumble(value))
    return len(value) >= 4 and _count(r"[A-Za-z0-9]", value) >= 2 and not is_other


def looks_like_password(value: str) -> bool:
    """For a value that a sentence ties to a label: not a word, a code, a version or an identifier."""
    if len(value) < 6 or " " in value or not may_be_password(value):
        return False
    is_word = not _count(r"[\d!@#$%^&*+~?]", value)
    return _is_jumble(value) or not (is_word or _is(_TECHNICAL, value))


def can_only_be_password(value: str) -> bool:
    """For a value that merely stands near a label."""
    if not (looks_like_password(value) and _count("[A-Za-z]", value)) or _is(_HEXADECIMAL, value):
        return False
    if _count(r"[!@#$%^&*+~?]", value):
        return bool(_count(r"[A-Z\d]", value))
    return _is_jumble(value) or _is(r"[A-Za-z]{3,}[_.]?\d{3,}[A-Za-z]*", value)


def looks_like_key(value: str) -> bool:
    if len(value) < 16 or " " in value or is_placeholder(value) or "0000000" in value:
        return False
    is_one_run = _is(r"(?:[\w.]{1,8}[_.:-])?(?:[a-z\d]{16,}|[A-Z\d]{16,})", value) and _count(r"\d", value) >= 1
    return _is(_HEXADECIMAL, value) or is_one_run or looks_random(value)


def is_prose(value: str) -> bool:
    """A quoted message or description, as opposed to a passphrase."""
    return " " in value and (
        not value.isascii() or bool(_count(r"(?i)\b(?:pass\w*|the|your|is|not|for|must)\b", value))
    )


def may_be_commit(value: str) -> bool:
    return _is(r"[0-9a-f]{7,12}|[0-9a-f]{40}", value) and not value.isdigit()


def looks_random(value: str) -> bool:
    """Both cases, changing often, and little that reads as words."""
    if value.islower() or value.isupper():
        return False
    size = _count(r"[A-Za-z0-9]", value)
    in_words = sum(map(len, compiled(r"[A-Z]?(?=[a-z]{0,3}[aeiou])[a-z]{3,}").findall(value)))
    in_hashes = sum(map(len, compiled(r"[0-9a-f]{8,}|[0-9A-F]{8,}|[A-Z]{3,}_|_[A-Z]{3,}").findall(value)))
    changes = _count(r"[a-z][A-Z]|\d[A-Za-z]|[A-Za-z](?=\d)|[A-Z]{2}[a-z]", value)
    has_both = min(_count("[G-Z]", value), _count("[g-z]", value)) >= size / 16
    return has_both and in_words + in_hashes < size * 0.6 and changes > size / 6


def _is_jumble(value: str) -> bool:
    return looks_random(value) and _count(r"[a-z][A-Z]|\d[A-Za-z]|[A-Za-z](?=\d)", value) >= 3


def _is(pattern: str, value: str) -> bool:
    return bool(compiled(pattern).fullmatch(value))


def _count(pattern: str, value: str) -> int:
    return len(compiled(pattern).findall(value))
