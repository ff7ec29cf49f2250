"""Makes up secrets from a seed and plants them in model-written wordings, so that no file looks like a leak.

In a wording, `«kind»` stands for a value of that kind. Each line of a wordings file is one, with `⏎` for a line break.
"""

import base64
import random
import re
import string
import textwrap
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

WORDINGS = Path(__file__).with_name("wordings")
DIGITS, UPPER, LOWER = string.digits, string.ascii_uppercase, string.ascii_lowercase
ALPHABETS = {"d": DIGITS, "U": UPPER + DIGITS, "l": LOWER + DIGITS, "a": UPPER + LOWER + DIGITS, "h": DIGITS + "abcdef"}
ALPHABETS |= {"H": DIGITS + "ABCDEF", "b": ALPHABETS["a"] + "+/", "u": ALPHABETS["a"] + "-_"}
WORDS = "admin tiger Summer Dragon qwer Huawei Test root welcome Ops mango Beijing zhangsan Falcon".split()
SHAPES = {
    "vendor": "AKIA{U16} ASIA{U16} ghp_{a36} ghs_{a36} github_pat_{a22}_{a59} glpat-{u20} xoxb-{d12}-{d13}-{a24} "
    "sk_live_{a99} SG.{u22}.{u43} npm_{a36} pypi-AgEIcHlwaS5vcmc{u90} {h32}-us14 sq0csp-{u43} {d10}:AA{u33} SK{h32} "
    "M{a25}.{u6}.{u38} sk-{a48} sk-proj-{u120} sk-{h32} hf_{a34} AIza{u35} eyJ{u30}.eyJ{u80}.{u43} LTAI5t{a18} "
    "AKID{a32} HPUA{U16} AKLT{a43} ALTAK{a21} bce-v3/ALTAK-{a21}/{h40} JDC_{H28} SEC{h64}",
    "half": "{a30} {a32} {a40} {b40} {u40} {a58}== {h32} {H32}",
    "random": "{a30} {a32} {a40} {b40} {u40} {a58}==",
    "token": "{h32} {h40} {h64} {a24} {a32} {l32} {U20} {u43} {b43}= {h8}-{h4}-{h4}-{h4}-{h12}",
    "phone": "13{d9} 15{d9} 18{d9} 19{d9} 17{d1}-{d4}-{d4} 13{d1}\xa0{d4}\xa0{d4} +8613{d9} +86-18{d9} 010-6{d7}",
    "id": "11010519{d1}80307{d3}X 44030420011222{d4} 32010219851130{d3}x",
    "email": "{l6}@example.com li.{l4}+ci@mail.example.cn {d9}@qq.com w{l5}@163.com a_{l4}@corp-x.example.com.cn",
    "ip": "10.{d1}.1{d2}.{d1} 192.168.{d1}.1{d2} 172.16.{d1}.2{d1} 172.31.1{d1}.{d1} 100.64.{d1}.{d1}",
    "digits": "{d6} {d8}",
    "commit": "{h6}a {h11}c {h40}",
    "digest": "{h32} {h64}",
}


class Case(NamedTuple):
    group: str
    text: str
    secrets: list[range]


def shaped(shapes: str, chance: random.Random) -> str:
    shape = chance.choice(shapes.split(" ")).replace("\xa0", " ")
    return re.sub(r"\{(\w)(\d+)\}", lambda slot: "".join(chance.choices(ALPHABETS[slot[1]], k=int(slot[2]))), shape)


def password(chance: random.Random, symbols: str = "!@#$%^&*_-+=.~?") -> str:
    word, number = chance.choice(WORDS), str(chance.randrange(100, 10_000))
    jumble = [chance.choice(alphabet) for alphabet in (UPPER, LOWER, DIGITS)]
    jumble += chance.choices(ALPHABETS["a"], k=chance.randrange(5, 14))
    with_symbols = jumble + chance.choices(symbols, k=3)
    return chance.choice([
        word + number,
        word + chance.choice("@#!_") + number,
        word.title() + number + chance.choice("!@#$"),
        "".join(chance.sample(jumble, len(jumble))),
        "".join(chance.sample(with_symbols, len(with_symbols))),
    ])  # fmt: skip


def private_key(chance: random.Random, line_break: str) -> str:
    name, width, size = chance.choice([("RSA ", 64, 1190), ("", 64, 1217), ("EC ", 64, 121), ("OPENSSH ", 70, 387)])
    begin, end = (f"-----{edge} {name}{'PRIVATE'} KEY-----" for edge in ("BEGIN", "END"))
    return line_break.join([begin, *textwrap.wrap(base64.b64encode(chance.randbytes(size)).decode(), width), end])


def full_width(text: str) -> str:
    return "".join(chr(ord(character) + 0xFEE0) if character != " " else "\u3000" for character in text)


MAKERS: dict[str, Callable[[random.Random], str]] = {
    "password": password,
    "odd": lambda chance: password(chance, "!#$%&()*+,-./:;<=>?@[]^_{}~"),
    "word": lambda chance: chance.choice(WORDS).lower() + chance.choice(WORDS).lower(),
    "phrase": lambda chance: " ".join(chance.sample(WORDS, 4)),
    "uuid": lambda chance: str(uuid.UUID(int=chance.getrandbits(128))),
    "pem": lambda chance: private_key(chance, "\n"),
    "pem-crlf": lambda chance: private_key(chance, "\r\n"),
    "pem-indented": lambda chance: private_key(chance, "\n    "),
    "pem-quoted": lambda chance: private_key(chance, "\n> "),
    "pem-escaped": lambda chance: private_key(chance, "\\n"),
    "pem-joined": lambda chance: private_key(chance, '\\n" +\n  "'),
}


def make(kind: str, chance: random.Random) -> str:
    if kind.startswith("wide-"):
        return full_width(make(kind.removeprefix("wide-"), chance))
    return MAKERS[kind](chance) if kind in MAKERS else shaped(SHAPES.get(kind, kind), chance)


def cases(name: str, repeats: int, seed: int = 0) -> Iterator[Case]:
    """Under `[keep]` nothing is a secret."""
    chance, group = random.Random(seed), ""
    for line in filter(None, (WORDINGS / f"{name}.txt").read_text(encoding="utf-8").split("\n")):
        if heading := re.fullmatch(r"\[([\w ]+)\]", line):
            group = heading[1]
            continue
        for _ in range(repeats):
            text, secrets = "", []
            for number, piece in enumerate(re.split("[«»]", line.replace("⏎", "\n"))):
                value = make(piece, chance) if number % 2 else piece
                secrets += [range(len(text), len(text) + len(value))] * (number % 2 and group != "keep")
                text += value
            yield Case(group, text, secrets)


def is_caught(secret: range, masked: str) -> bool:
    """No letter or digit is left, and at most one other character."""
    left = re.sub(r"[*＊\s]", "", masked[secret.start : secret.stop])
    return len(left) <= 1 and not left.isalnum()
