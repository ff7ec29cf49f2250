"""Decides which model serves a scope."""

import json
import re
from pathlib import Path

from teamai_recall.config.artifacts import store_holding
from teamai_recall.config.discovery import find_scope
from teamai_recall.config.inputs import Inputs
from teamai_recall.config.registry import OFF, REPORT_FILE, Entry, read_registry, registry_file, require_releasable
from teamai_recall.config.settings import RecallSettings, Settings, load_settings, unset_variable
from teamai_recall.config.setup import Setup
from teamai_recall.errors import ArtifactError, TeamAIError
from teamai_recall.knowledge.scope import Scope
from teamai_recall.local_model.layout import BUNDLE_FORMAT, SETTINGS_FILE
from teamai_recall.providers.protocol import Model
from teamai_recall.sealed import MANIFEST, verified
from teamai_recall.usage.votes import team_votes


def resolve_setup(repo: str | None, trial_version: str | None, inputs: Inputs) -> Setup:
    scope = find_scope(repo, inputs)
    if scope is None:
        if trial_version:
            raise TeamAIError("--try needs a team repo: pass --repo DIR")
        return Setup(None, False, None, "", {})
    enabled, model, problem = None, None, ""
    try:
        settings = load_settings(scope, inputs).settings
        enabled = settings.recall.enabled
        if enabled or trial_version:
            model = _choose_model(scope, settings, trial_version, inputs)
    except TeamAIError as error:
        if trial_version:
            raise
        problem = str(error)
    if enabled is None:
        enabled = not problem.startswith(f"{scope.repo}/teamai.yaml") or _mentions_improve(scope)
    return Setup(scope, enabled, model, problem, team_votes(scope, inputs))


def local_model(version: str, bundle: Path, digest: str, recall: RecallSettings) -> Model:
    """The model process checks the large files when it loads them."""
    settings = json.loads((verified(bundle, digest, only=[SETTINGS_FILE]) / SETTINGS_FILE).read_bytes())
    if settings["formatVersion"] != BUNDLE_FORMAT:
        raise ArtifactError(f"{version} has bundle format {settings['formatVersion']}; upgrade teamai-improve")
    tasks = tuple(task for task in recall.tasks if task in settings["tasks"])
    return Model("local", version, tasks, recall.timeout_ms, str(bundle), digest, settings["weights"])


def _choose_model(scope: Scope, settings: Settings, trial_version: str | None, inputs: Inputs) -> Model | None:
    inputs.watch(registry_file(scope.repo))
    registry = read_registry(scope.repo)
    version = trial_version or registry.chosen(settings.recall.version)
    if version == OFF and not trial_version:
        return None
    if version is None:
        return _served_model(settings.recall) if settings.recall.provider == "openai-compatible" else None
    entry = registry.entry(version)
    if settings.recall.provider != "local" and not trial_version:
        raise TeamAIError(
            f"{version} is an ONNX bundle, which only `provider: local` serves. "
            "To use the server instead, set `active: null` in the registry"
        )
    return _registered_model(version, entry, scope, settings, inputs, any_verdict=bool(trial_version))


def _registered_model(
    version: str, entry: Entry, scope: Scope, settings: Settings, inputs: Inputs, any_verdict: bool
) -> Model:
    store = store_holding(entry.artifact, settings.artifact_store, scope.repo)
    bundle = store.location(entry.artifact)
    for file in (bundle / MANIFEST, bundle / SETTINGS_FILE, store.location(entry.evaluation.report) / REPORT_FILE):
        inputs.watch(file)
    if not any_verdict:
        require_releasable(version, entry, store)
    return local_model(version, bundle, entry.artifact.digest, settings.recall)


def _served_model(recall: RecallSettings) -> Model:
    for value in (recall.endpoint, recall.model, recall.rerank_endpoint, recall.rerank_model):
        if variable := unset_variable(value):
            raise TeamAIError(f"{variable} is not set")
    if not (recall.endpoint and recall.model):
        raise TeamAIError("`provider: openai-compatible` needs `endpoint` and `model`")
    reranker = (recall.rerank_endpoint, recall.rerank_model or recall.model) if recall.rerank_endpoint else None
    return Model(
        recall.provider, recall.model, tuple(recall.tasks), recall.timeout_ms, recall.endpoint, reranker=reranker
    )


def _mentions_improve(scope: Scope) -> bool:
    """For a teamai.yaml that cannot be parsed: a team that never asked for Improve keeps teamai-cli's behaviour."""
    try:
        return bool(re.search(rb"(?m)^\W*improve\b", Path(scope.repo, "teamai.yaml").read_bytes()))
    except OSError:
        return False
