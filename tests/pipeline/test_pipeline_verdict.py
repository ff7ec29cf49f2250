import math

import pytest

from teamai_improve.evaluation.evaluate import chosen_cases
from teamai_improve.evaluation.metrics import score
from teamai_improve.evaluation.systems import Answer
from teamai_improve.evaluation.verdict import judge
from teamai_improve.inputs.cases import Case
from teamai_improve.inputs.plan import golden_shortfall
from teamai_improve.inputs.recipe import Gates, find_recipe, read_recipe

CASES = [Case(id=f"q{n}", query="question", relevant={"right.md": 1}) for n in range(40)]
CASES += [Case(id=f"s{n}", query="你好", gate="skip") for n in range(10)]


def system(right, noisy=0, silent=0, fallbacks=0, milliseconds=10, invalid=0):
    notes = [["right.md"]] * right + [["wrong.md"]] * (40 - right - silent) + [[]] * silent
    notes += [["wrong.md"]] * noisy + [[]] * (10 - noisy)
    routes = [("fallback", "timeout")] * fallbacks + [("fallback", "invalid_reply")] * invalid + [("recall", "")] * 50
    return score(CASES, [Answer(found, *route, milliseconds, 1) for found, route in zip(notes, routes, strict=False)])


def test_metrics_match_figures_worked_by_hand():
    cases = [Case(id="a", query="x", relevant={"best": 2, "good": 1}), Case(id="b", query="退款", relevant={"n": 1})]
    answers = [
        Answer(["other", "best"], "rerank", "", 10),
        Answer([], "skip", "", 30),
        Answer(["n"], "fallback", "timeout", 5),
    ]
    scored = score([*cases, Case(id="c", query="hi", gate="skip")], answers)
    first = (2 / math.log2(3)) / (2 + 1 / math.log2(3))
    expected = {"ndcg@5": first / 2, "mrr@5": 0.25, "hitRate@5": 0.5, "endToEnd": first / 3, "gatePrecision": 0.5}
    expected |= {"gateRecall": 0.5, "irrelevantRecall": 1, "timeoutRate": 1 / 3, "p50Ms": 20}
    assert {name: scored.metrics[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert scored.by_language["zh"]["ndcg@5"] == 0
    assert "irrelevantRecall" not in scored.by_language["zh"]


@pytest.mark.parametrize(
    ("rows", "verdict", "reason"),
    [
        ({"candidate": {"right": 30}}, "pass", "+0.200"),
        ({"candidate": {"right": 22}}, "inconclusive", "could be chance"),
        ({"candidate": {"right": 20}}, "fail", "+0.000"),
        ({"candidate": {"right": 30}, "base": {"right": 35}}, "fail", "for base"),
        ({"candidate": {"right": 30}, "keyword": {"right": 35}}, "fail", "for keyword"),
        ({"candidate": {"right": 30}, "current": {"right": 30}}, "fail", "over the current version"),
        ({"candidate": {"right": 32}, "current": {"right": 30}}, "pass", "gain"),
        ({"candidate": {"right": 35, "noisy": 3}}, "fail", "irrelevantRecall"),
        ({"candidate": {"right": 30, "silent": 8}}, "fail", "silenced"),
        ({"candidate": {"right": 30, "fallbacks": 3}}, "fail", "fallback rate"),
        ({"candidate": {"right": 30, "milliseconds": 2000}}, "fail", "latency"),
        ({"candidate": {"right": 30}, "base": {"right": 20, "fallbacks": 50}}, "inconclusive", "base fell back"),
        ({"candidate": {"right": 30}, "base": {"right": 20, "invalid": 50}}, "pass", "gain"),
        ({"candidate": {"right": 30, "invalid": 1}}, "fail", "valid replies is 0.98"),
        ({}, "inconclusive", "missing for candidate"),
    ],
)
def test_verdicts(rows, verdict, reason):
    rivals = {name: {"right": 20} for name in ("keyword", "keyword --check", "base")}
    judgement = judge({name: system(**figures) for name, figures in (rivals | rows).items()}, Gates(), [], seed=1)
    assert judgement.verdict == verdict
    assert reason in judgement.reasons[0]


def test_too_few_cases_is_inconclusive_however_good_they_look(tmp_path):
    shortfall = golden_shortfall(CASES[30:45], read_recipe(find_recipe(str(tmp_path), None)))
    rows = {"candidate": system(40)} | dict.fromkeys(("keyword", "keyword --check", "base"), system(0))
    assert judge(rows, Gates(), [shortfall], seed=1) == (
        "inconclusive",
        ["the golden cases need 20 more questions and 5 more skip cases"],
    )


@pytest.mark.parametrize(("most", "questions", "skips"), [(None, 40, 10), (45, 35, 10), (5, 30, 10)])
def test_a_cap_on_cases_leaves_enough_for_a_verdict(tmp_path, most, questions, skips):
    recipe = read_recipe(find_recipe(str(tmp_path), None))
    recipe.evaluation.max_cases = most
    chosen = chosen_cases(CASES, recipe)
    assert [case.gate for case in chosen] == ["recall"] * questions + ["skip"] * skips
    assert chosen == chosen_cases(CASES, recipe)
