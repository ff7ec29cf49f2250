"""The asset graph, and the UI's view of it."""

import os
import signal
import socket
import time

import dagster as dg
import httpx
import pytest
from team_repos import REGISTRY, start

from teamai_improve.pipeline import data_stages
from teamai_improve.pipeline.definitions import definitions
from teamai_improve.pipeline.schedules import JOB
from teamai_improve.pipeline.work import STAGES
from teamai_improve.samples import snapshot


def materialise(instance, team, *names):
    config = {"ops": {"knowledge_revision": {"config": {"repo": str(team)}}}} if STAGES[0] in names else None
    return dg.materialize(definitions.assets, config, instance, selection=list(names), raise_on_error=False)


def test_the_assets_form_one_line_with_blocking_checks():
    graph = definitions.resolve_asset_graph()
    assert [key.to_user_string() for key in graph.toposorted_asset_keys] == list(STAGES)
    assert [graph.get_check_spec(key).blocking for key in graph.asset_check_keys] == [True] * 7


@pytest.mark.parametrize("broken", ["redaction", "golden filter"])
def test_a_failed_check_blocks_even_an_asset_that_is_selected_alone(team, monkeypatch, tmp_path, broken):
    if broken == "redaction":
        monkeypatch.setattr(snapshot, "redact", lambda text: (text, []))
    else:
        real = data_stages.build_samples

        def with_a_golden_case(plan, *sources):
            samples, dropped = real(plan, *sources)
            return [*samples, samples[0].model_copy(update={"query": plan.golden[0].query})], dropped

        monkeypatch.setattr(data_stages, "build_samples", with_a_golden_case)
    before, instance = (team / REGISTRY).read_bytes(), dg.DagsterInstance.ephemeral(str(tmp_path))
    result = materialise(instance, team, *STAGES)
    failed = [check.check_name for check in result.get_asset_check_evaluations() if not check.passed]
    assert failed == ["no_secret_remains" if broken == "redaction" else "no_sample_is_a_golden_case"]
    assert not result.asset_materializations_for_node("dataset")
    alone = materialise(instance, team, "dataset")
    assert "passed its checks" in alone.get_step_failure_events()[0].step_failure_data.error.message
    assert not materialise(instance, team, "registry_entry").success
    assert (team / REGISTRY).read_bytes() == before


def test_the_ui_shows_the_commands_runs_and_launches_the_same_job(trained, team):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def ask(query, until=lambda data: True):
        for _ in range(240):
            try:
                reply = httpx.post(
                    f"http://127.0.0.1:{port}/graphql", json={"query": query}, timeout=60, trust_env=False
                )
                if until(data := reply.json()["data"]):
                    return data
            except httpx.ConnectError:
                pass
            time.sleep(0.5)
        pytest.fail(f"the UI never answered {query}")

    def run_with(run_id):
        return f'{{ run: runOrError(runId: "{run_id}") {{ ... on Run {{ status jobName }} }} }}'

    ui = start("improve", "ui", "--repo", team, "--port", port)
    try:
        assert ask(run_with(trained.run["runId"]))["run"] == {"status": "SUCCESS", "jobName": JOB}
        selector = (
            'repositoryLocationName: "teamai_improve.pipeline.definitions", repositoryName: "__repository__", '
            f'jobName: "{JOB}", assetSelection: [{{path: ["knowledge_revision"]}}]'
        )
        launch = (
            f"launchRun(executionParams: {{selector: {{{selector}}}}}) {{ ... on LaunchRunSuccess {{ run {{ id }} }} }}"
        )
        run_id = ask(f"mutation {{ {launch} }}")["launchRun"]["run"]["id"]
        assert (
            ask(run_with(run_id), lambda data: data["run"]["status"] in ("SUCCESS", "FAILURE"))["run"]["status"]
            == "SUCCESS"
        )
    finally:
        os.killpg(ui.pid, signal.SIGINT)
        ui.wait(60)
