"""Every secret here is made up at run time, so that no scanner takes this file for a leak."""

import base64
import hashlib
import string
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamai_recall.knowledge.notes import parse_note
from teamai_recall.redaction import redact

ALPHANUMERIC = string.ascii_letters + string.digits


def made(prefix, size, alphabet=ALPHANUMERIC, suffix=""):
    return st.text(alphabet, min_size=size, max_size=size).map(lambda middle: prefix + middle + suffix)


PASSWORDS = made("x", 8, suffix="7")
SELF_EVIDENT = st.one_of(
    made("AK" + "IA", 16, string.ascii_uppercase),
    made("gh" + "p_", 36),
    made("s" + "k-", 40),
    made("LT" + "AI", 20),
    made("ey" + "J", 20, suffix=".abcdefgh12.sig"),
    made("139", 8, string.digits),
    made("110105" + "19900307", 3, string.digits, "X"),
    made("li", 5, suffix="@example.com"),
    st.integers(1, 254).map("192.168.3.{}".format),
)
LABELLED = ["password: {}", "DB_PASSWORD={}", '"api_key": "{}"', "the token is {}", "mysql://root:{}@db/a"]
LABELLED += ["密码是{}，别外传", "数据库口令：{}", "密钥为 {}", "--password {}", "**Password**: `{}`"]
AROUND = st.sampled_from([("", ""), ("use ", " for now"), ("请用", "登录"), ("（", "）"), ("a\n`", "`\nb")])
HARMLESS = st.one_of(
    st.text("0123456789abcdef", min_size=7, max_size=64).filter(lambda digest: not digest.isdigit()),
    st.from_regex(r"v?[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{1,3}|ERR_[A-Z]{3,9}_[0-9]{3}|ORA-[0-9]{5}", fullmatch=True),
    st.sampled_from(
        "TokenService.refresh() getAccessKey max_tokens task-queue-worker-pool-size-limit 127.0.0.1 1735689600000 "
        "git@example.com:a/b.git react@18.2.0 password=${DB_PASSWORD} token=<yours> 密码错误时返回E1001".split()
    ),
    st.sampled_from(["the token is expired", "secret: /run/secrets/db", "Bearer authentication-scheme"]),
)


@given(SELF_EVIDENT, AROUND)
def test_a_key_or_personal_detail_is_masked_wherever_it_stands(secret, around):
    masked, findings = redact(secret.join(around))
    assert findings and secret[-8:] not in masked and masked.startswith(around[0]) and masked.endswith(around[1])


@given(PASSWORDS, st.sampled_from(LABELLED))
def test_a_labelled_password_is_masked(password, sentence):
    assert password not in redact(sentence.format(password))[0]


@given(HARMLESS, AROUND)
def test_codes_hashes_versions_and_identifiers_are_left_alone(word, around):
    assert redact(word.join(around)) == (word.join(around), [])


@given(st.lists(SELF_EVIDENT | PASSWORDS | st.sampled_from([*LABELLED, "\n", " ", "密码"]) | st.text(max_size=5)))
def test_masking_keeps_length_and_lines_and_is_done_in_one_go(pieces):
    text = "".join(pieces)
    masked, _ = redact(text)
    assert list(map(len, masked.split("\n"))) == list(map(len, text.split("\n")))
    assert redact(masked) == (masked, [])


@pytest.mark.parametrize("width", [64, 70])
def test_a_private_key_is_masked_even_where_passages_cut_it(width):
    lines = textwrap.wrap(base64.b64encode(hashlib.shake_128(b"made up").digest(1190)).decode(), width)
    begin, end = (f"-----{edge} RSA {'PRIVATE'} KEY-----" for edge in ("BEGIN", "END"))
    text = "\n".join(["# Deploy", begin, *lines, end])
    passages = [passage.for_model("Deploy") for passage in parse_note(text, "a.md").passages]
    shown = " ".join(redact(part)[0] for part in [text, *passages])
    assert len(passages) > 2 and not [line for line in lines if line in shown]
