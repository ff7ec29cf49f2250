"""E-mail addresses, mainland phone and identity numbers, and internal addresses."""

from collections.abc import Iterator

from teamai_recall.redaction.rules import END, START, Finding, Rule, apply, compiled

_OCTET = r"\.(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_FILE_TYPES = "png|jpe?g|gif|svg|webp|js|css|json|ya?ml|service|socket|timer|tgz|gz"
_BIRTH_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_ADDRESSES = [
    Rule("email", "@",
         r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}+@(?!v?\d+\.[\dx])(?:[A-Za-z0-9-]{1,63}+\.){1,6}"
         rf"(?!(?:{_FILE_TYPES})\b)[A-Za-z]{{2,24}}+(?!\.[A-Za-z])"),
    Rule("internal_ip", "10.|192.168.|172.|100.",
         rf"(?=1)(?<![\dvV])(?<!\d\.)(?<![=~]=)(?<![Vv]ersion )(?:10{_OCTET}|192\.168|172\.(?:1[6-9]|2\d|3[01])"
         rf"|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])){_OCTET}{_OCTET}(?!\.?\d)"),
    Rule("internal_ip", ":fd|[fd| fd|=fd|`fd|fd00:",
         rf"{START}fd[0-9a-f]{{2}}:[0-9a-f]{{0,4}}(?::[0-9a-f]{{0,4}}){{1,6}}{END}"),
]  # fmt: skip
_NUMBERS = [
    Rule("phone", "1",
         r"(?:(?<![A-Za-z0-9])|(?<=(?i:tel|mob))|(?<=(?i:phone)))(?<!\d\.)"
         rf"(?:(?:\+|00)?86[- ]?)?1[3-9]\d(?:[- ]?\d{{4}}[- ]?\d{{4}}|\.\d{{4}}\.\d{{4}}){END}(?!\.\d)"),
    Rule("phone", "0", rf"(?<![\w.-])(?:0(?:10|2\d|[3-9]\d\d)-|[(（]0\d{{2,3}}[)）] ?)[2-8]\d{{2,3}}[- ]?\d{{4}}{END}"),
    Rule("id_number", "19|20", rf"{START}(?<!\d\.)[1-9]\d{{5}}[- ]?{_BIRTH_DATE}[- ]?\d{{3}}[\dXx]{END}"),
]  # fmt: skip


def find_personal(text: str) -> Iterator[Finding]:
    yield from apply(_ADDRESSES, text)
    # Long numbers are rare, so the rules read only what is around them.
    for run in compiled(r"\d[\d .)）-]{9,}").finditer(text):
        offset = max(run.start() - 6, 0)
        for kind, start, end in apply(_NUMBERS, text[offset : run.end() + 2]):
            # Sizes such as 16 GiB, written in bytes, have the form of a mobile number.
            if offset + end > run.start() and not (len(run[0]) < 20 and _is_size(run[0].strip(" .)"))):
                yield Finding(kind, offset + start, offset + end)


def _is_size(number: str) -> bool:
    return number.isdigit() and int(number) % 2**20 == 0
