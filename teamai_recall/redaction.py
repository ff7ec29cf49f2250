"""Masks secrets and personal data, in Chinese and English, before text is stored or sent.

A mask is as long as what it hides and keeps its white space, so a redacted note has the same lines and passages as
the original, and vectors made from one serve the other.
"""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

POLICY = "mask-v1"

_VENDOR_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
}
# Han characters count as word characters, so \b would miss a value that touches Chinese text.
_START, _END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
_BASE64 = r"[A-Za-z0-9+/=]"
_OCTET = r"\.(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_SECRET_NAME = r"(?i:passw(?:or)?d|pwd|passphrase|secret|token|(?:api|access|secret|private|app)[-_ ]?key)"
_VALUE = r"""[ \t]*(?P<quote>[`"'“「]?)(?P<value>[!#-&(-+\--:<-_a-~]{4,300})"""
_OWN_RULES = [
    ("private_key", r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
                    r"(?:-----END [A-Z ]+-----|(?:(?!-----)[ -~\s]){0,20000})"),
    # A passage can begin in the middle of a key, whose lines have 64 characters, or 70 in OpenSSH's format.
    ("private_key", rf"(?<!\S)(?=\S{{0,63}}[G-Z])(?=\S{{0,63}}[g-z])(?=\S{{0,63}}\d)"
                    rf"{_BASE64}{{64}}(?:{_BASE64}{{6}})?(?!\S)"),
    ("private_key", rf"(?<!\S){_BASE64}{{1,70}}(?=\s{{1,20}}-----END [A-Z ]*PRIVATE KEY)"),
    ("vendor_key", rf"{_START}(?:LTAI[A-Za-z0-9]{{12,24}}|AKID[A-Za-z0-9]{{28,40}}"
                   r"|AKLT[\w-]{20,60}|AIza[\w-]{35})"),
    ("vendor_key", rf"{_START}(?:sk-[\w-]{{20,200}}|hf_[A-Za-z]{{30,40}}"
                   r"|github_pat_\w{40,100}|[sr]k_live_\w{20,120})"),
    ("token", rf"{_START}eyJ[\w-]{{8,2000}}\.[\w-]{{8,8000}}\.[\w-]{{0,2000}}"),
    ("token", r"(?:Bearer|bearer|Authorization: Basic) (?P<value>(?=[A-Za-z._~+/-]{0,60}\d)[\w.~+/=-]{16,2000})"),
    ("url_credentials", r"://(?P<value>[^\s:/@*]{0,100}:[^\s/]{1,200})@"),
    ("password", rf"""{_SECRET_NAME}[`"'*]{{0,2}}[ \t]*(?:[:=：]=?| is ){_VALUE}"""),
    ("password", rf"(?:密码|口令|密钥|秘钥|令牌|密碼)[*]{{0,2}}[ \t]*"
                 rf"(?:改成了?|改为|设置?为|[是为:：=])?[:：]?{_VALUE}"),
    ("password", rf"(?:--password|IDENTIFIED BY|identified by) {_VALUE}"),
    ("email", r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@"
              r"[A-Za-z][A-Za-z0-9-]{0,62}(?:\.[A-Za-z0-9-]{1,63}){0,5}\.[A-Za-z]{2,24}"),
    ("phone", rf"{_START}(?<!\d\.)(?:\+?86[- ]?)?1[3-9]\d(?:\d{{8}}|[- ]\d{{4}}[- ]\d{{4}}){_END}"),
    ("id_number", rf"{_START}[1-9]\d{{5}}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{{3}}[\dXx]{_END}"),
    ("internal_ip", rf"{_START}(?<!\d\.)(?:10{_OCTET}|192\.168|172\.(?:1[6-9]|2\d|3[01])){_OCTET}{_OCTET}(?!\.?\d)"),
]  # fmt: skip
_RULES = [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in _OWN_RULES] + [
    ("vendor_key", pattern)
    for module, detector in _VENDOR_DETECTORS.items()
    for pattern in getattr(import_module(f"detect_secrets.plugins.{module}"), detector).denylist
]
_PLACEHOLDER = re.compile(r"\*+\W*|(?:[$%]?[<{(\[]|\$[A-Z_]+$|\.{0,2}/).*|[A-Za-z_.]+[(\[].*")


class Finding(NamedTuple):
    kind: str
    start: int
    end: int


def find_sensitive(text: str, reflowed: bool = False) -> Iterator[Finding]:
    for kind, rule in _RULES:
        for match in rule.finditer(text):
            start, end = match.span("value" if "value" in rule.groupindex else 0)
            if text[start:end].strip("* \n") and (kind != "password" or _reads_as_password(match, reflowed)):
                yield Finding(kind, start, end)


def redact(text: str, reflowed: bool = False) -> tuple[str, list[Finding]]:
    """`reflowed` says that lines were joined, so that any space may have been the end of one."""
    findings: list[Finding] = []
    # Masking one value can lay bare another that touched it.
    while found := sorted(find_sensitive(text, reflowed), key=lambda finding: finding.start):
        pieces, done = [], 0
        for _, start, end in found:
            if end > done:
                pieces += [text[done:start], re.sub(r"[^ \n]", "*", text[max(start, done) : end])]
                done = end
        text = "".join([*pieces, text[done:]])
        findings += found
    return text, findings


def _reads_as_password(match: re.Match[str], reflowed: bool) -> bool:
    """Tells `password: hunter2` from "the token is expired" and from `secret: ${DB_SECRET}`."""
    value = match["value"].rstrip(".")
    if _PLACEHOLDER.fullmatch(value):
        return False
    names_a_password = re.match(r"(?i)(pass|pwd|密码|密碼|口令)\S*?\s*[:=：是为]|--pass|identified", match[0])
    after = match.string[match.end() : match.end() + 1]
    ends_line = after in ("", "\n", "，", "。") or (reflowed and after == " ")
    if names_a_password and (match["quote"] or ends_line):
        return True
    has_digit_or_symbol = re.search(r"[\d!#$%&+=@^]", value)
    return bool(has_digit_or_symbol and len(value) >= 6) or bool(re.fullmatch(r"[A-Za-z/]{32,}", value))
