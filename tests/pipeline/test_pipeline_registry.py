"""Which versions may serve. The bundles here are only settings files, since no search reaches them."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from teams import REGISTRY, improve, recall, write

from teamai_improve.release.registry import move_pointer, register
from teamai_recall.config.registry import Entry, read_registry
from teamai_recall.config.settings import Settings
from teamai_recall.config.setup import load_setup
from teamai_recall.errors import TeamAIError
from teamai_recall.storage.stores import open_store

SETTINGS = Settings(artifact_store="store")
TEAM_FILE = "improve:\n  artifactStore: store\n  recall:\n    enabled: true\n"


def entry_for(repo, verdict, name):
    def put(file, content):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, file).write_text(json.dumps(content))
            return open_store("store", str(repo)).put(Path(folder))

    bundle = put("bundle.json", {"formatVersion": 1, "tasks": [], "weights": {}, "name": name})
    report = put("evaluation.json", {"bundleDigest": bundle.digest, "verdict": verdict, "reasons": ["why"]})
    evaluation = {
        "verdict": verdict,
        "reasons": [],
        "goldenHash": "none",
        "cases": 0,
        "comparedWith": [],
        "metrics": {},
    }
    lineage = dict.fromkeys(["createdAt", "recipe", "recipeHash", "datasetHash"], "007")
    return Entry.model_validate(
        lineage
        | {"status": "approved" if verdict == "pass" else "rejected", "runId": str(name), "baseModel": {}, "tasks": []}
        | {"knowledgeRevision": {"HEAD": "1e10"}, "artifact": bundle, "evaluation": evaluation | {"report": report}}
    )


def team_with(repo, *verdicts):
    write(repo, {"teamai.yaml": TEAM_FILE, "docs/a.md": "# Refunds\n"})
    return [register(str(repo), entry_for(repo, verdict, number)) for number, verdict in enumerate(verdicts)]


def serving(repo):
    model = load_setup(repo).model
    return model and model.version


def test_previous_revokes_and_goes_further_back_each_time(tmp_path):
    first, second, third = team_with(tmp_path, "pass", "pass", "pass")
    for version in (first, second, third):
        improve(tmp_path, "use", version)
    assert [improve(tmp_path, "use", "previous")["version"] for _ in range(3)] == [second, first, "off"]
    assert "was revoked" in improve(tmp_path, "use", third, status=1)["error"]
    assert "no earlier version" in improve(tmp_path, "use", "previous", status=1)["error"]


def test_a_local_pin_changes_no_shared_file_and_yields_to_revocation(tmp_path):
    first, second = team_with(tmp_path, "pass", "pass")
    improve(tmp_path, "use", first)
    before = (tmp_path / REGISTRY).read_bytes()
    assert improve(tmp_path, "use", "off", "--local")["serving"] is None
    assert improve(tmp_path, "use", "team", "--local")["serving"] == first
    assert improve(tmp_path, "use", second, "--local")["serving"] == second
    assert (tmp_path / REGISTRY).read_bytes() == before
    improve(tmp_path, "use", second)
    improve(tmp_path, "use", "previous")
    assert serving(tmp_path) == first


@pytest.mark.parametrize("verdict", ["fail", "inconclusive"])
@pytest.mark.parametrize("forgery", ["pointer", "verdict", "borrowed report", "edited report", "pin"])
def test_no_edit_lets_an_unpassed_version_serve(tmp_path, verdict, forgery):
    good, bad = team_with(tmp_path, "pass", verdict)
    registry = yaml.safe_load((tmp_path / REGISTRY).read_text())
    entry = registry["versions"][bad]
    if forgery == "pin":
        write(tmp_path, {"teamai.yaml": f"{TEAM_FILE}    version: {bad}\n"})
    else:
        registry["active"] = bad
    if forgery == "verdict":
        entry["status"], entry["evaluation"]["verdict"] = "approved", "pass"
    if forgery == "borrowed report":
        entry["evaluation"] = registry["versions"][good]["evaluation"]
    if forgery == "edited report":
        report = tmp_path / "store" / entry["evaluation"]["report"]["digest"].split(":")[1] / "evaluation.json"
        report.write_text(report.read_text().replace(verdict, "pass"))
    write(tmp_path, {REGISTRY: yaml.safe_dump(registry)})
    reply = recall(tmp_path, "refunds")
    assert (reply["route"], reply["version"], len(reply["results"])) == ("fallback", None, 1)
    improve(tmp_path, "use", bad, status=1)
    improve(tmp_path, "use", bad, "--local", status=1)


def test_check_accepts_a_passing_version_in_a_shared_store(tmp_path):
    move_pointer(str(tmp_path), SETTINGS, team_with(tmp_path, "pass")[0])
    assert improve(tmp_path, "--check") == {"ok": True, "problems": []}


def test_runs_that_finish_together_each_get_a_version(tmp_path):
    entries = [entry_for(tmp_path, "pass", number) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        versions = list(pool.map(lambda entry: register(str(tmp_path), entry), entries))
    assert read_registry(str(tmp_path)).versions == dict(zip(versions, entries, strict=True))
    assert len(set(versions)) == 8


def test_a_registry_in_a_newer_format_is_refused_not_rewritten(tmp_path):
    write(tmp_path, {"teamai.yaml": TEAM_FILE, REGISTRY: "formatVersion: 2\n"})
    assert "team-recall.yaml:1: formatVersion" in improve(tmp_path, "use", "off", status=1)["error"]
    assert (tmp_path / REGISTRY).read_text() == "formatVersion: 2\n"


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["v1", "v2", "v3", "v4", "v5", "v9", "previous", "off"]), max_size=12))
def test_after_any_moves_only_a_passing_unrevoked_version_serves(moves):
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder).resolve()
        versions = team_with(repo, "pass", "fail", "pass", "inconclusive", "pass")
        allowed, active = set(versions[::2]), None
        for move in moves:
            before = (repo / REGISTRY).read_bytes()
            try:
                target = move_pointer(str(repo), SETTINGS, move)
            except TeamAIError:
                assert f"team-recall-{move}" not in allowed
                assert (repo / REGISTRY).read_bytes() == before
                continue
            allowed -= {active} if move == "previous" else set()
            active = None if target == "off" else target
            assert active in {None, *allowed}
            assert serving(repo) == active
        assert list(read_registry(str(repo)).versions) == versions
