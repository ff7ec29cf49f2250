"""Finds the words, in Chinese and English, that announce a password or a key."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from teamai_recall.redaction.rules import compiled

# What follows a label is masked the more readily, the less else that label can mean.
Meaning = Literal["password", "maybe password", "key", "maybe key", "account"]
_NAMES: dict[Meaning, str] = {
    "password": "password|passwd|passphrase|passcode|requirepass|masterauth|storepass|keypass|pwd|pswd"
    "|rootpw|bindpw|密码|密碼|口令|授权码|提取码",
    "key": "secret|token|credential|creds|apikey|accesskey|appkey|aeskey|authorization|sessionid|sessid"
    "|密钥|秘钥|密鑰|金鑰|令牌|凭证|凭据|私钥",
    "maybe password": "pass|psw|pw|pin",
    "maybe key": "key|ak|sk|auth|signature|sign|sig|cookie",
    "account": "账号|帐号|账户|账密|帳號|用户|登录|login|log in|account",
}
MEANINGS = {name: meaning for meaning, names in _NAMES.items() for name in names.split("|")}

_REST_OF_NAME = r"(?i:[_ -]?key|id|s)?((?:[_.-][A-Za-z]{1,12}|[A-Z][a-z]{1,12}){0,3})_?\d{0,2}(?![a-z])"
_ABOUT_A_SECRET = (
    r"(?i)[_.-]?(?:file|path|dir|name|ref(?!resh)|arn|ur[il]|id|type|len|min(?!io)|max|size|count|ttl|time|expir"
    r"|policy|env|version|finger|hash|pair)"
)
_OF_A_KEY = ("api", "access", "app", "private", "master", "license")
_OF_NO_SECRET = (
    r"(?i)(?:(?<![a-z])(?:start|end|partition|sort|cache|primary|foreign|idempotency|object|row|public|routing|region)"
    r"[_ -]?key|(?:next|page|forward|backward|continuation)[_ -]?token|arn:\S*)$"
)


class Label(NamedTuple):
    meaning: Meaning
    start: int
    end: int


def labels_in(text: str) -> Iterator[Label]:
    lowered = text.lower()
    if not any(name in lowered for name in MEANINGS):
        return
    for match in compiled("|".join(MEANINGS)).finditer(lowered):
        meaning, (start, end) = MEANINGS[match[0]], match.span()
        if not match[0].isascii():
            yield Label(meaning, start, end)
        elif meaning in ("password", "key") or _begins_word(text, start):
            rest = compiled(_REST_OF_NAME).match(text, end)
            if rest and not _names_something_else(meaning, text, rest):
                yield Label(_in_context(meaning, text, start, rest), start, rest.end())


def _begins_word(text: str, start: int) -> bool:
    """Tells `DB_PASS` and `dbPass` from `bypass`."""
    before = text[start - 1] if start else " "
    return not (before.isascii() and before.isalpha()) or (before.islower() and text[start].isupper())


def _names_something_else(meaning: Meaning, text: str, rest: re.Match[str]) -> bool:
    """Such as `password_file` and `partition_key`."""
    if rest[1] and compiled(_ABOUT_A_SECRET).match(rest[1]):
        return True
    return meaning != "password" and bool(compiled(_OF_NO_SECRET).search(text, max(rest.start() - 80, 0), rest.start()))


def _in_context(meaning: Meaning, text: str, start: int, rest: re.Match[str]) -> Meaning:
    name, before = text[start : rest.end()], text[max(start - 12, 0) : start].lower()
    if meaning == "password" and rest[1]:
        return "maybe password" if not name.isupper() else "key"
    if name in ("PASS", "PW", "SECRET", "SECRET_KEY") and before.endswith("_"):
        return "password"
    if name.lower() == "key" and before.rstrip("_-. ").endswith(_OF_A_KEY):
        return "key"
    return meaning
