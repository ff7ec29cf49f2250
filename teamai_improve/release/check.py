"""`teamai improve --check`: is what this repo is about to merge sound?"""

from collections.abc import Callable
from functools import partial

from teamai_improve.inputs.cases import read_golden
from teamai_improve.inputs.recipe import read_recipe, team_recipes
from teamai_improve.inputs.revision import learnings_on_branch
from teamai_recall.config.inputs import Inputs
from teamai_recall.config.registry import OFF, read_registry, require_releasable
from teamai_recall.config.settings import load_settings
from teamai_recall.errors import TeamAIError
from teamai_recall.knowledge.scope import Scope, list_notes
from teamai_recall.storage.artifacts import MEMBER_STORE_SCHEME
from teamai_recall.storage.stores import store_holding


def find_problems(scope: Scope) -> list[str]:
    checks: list[Callable[[], object]] = [
        lambda: load_settings(scope, Inputs()),
        *(partial(read_recipe, file) for file in team_recipes(scope.repo)),
        lambda: read_golden(scope.repo, _every_note(scope)),
        lambda: _check_active_version(scope),
    ]
    problems = []
    for check in checks:
        try:
            check()
        except TeamAIError as error:
            problems.append(str(error))
    return list(dict.fromkeys(problems))


def _every_note(scope: Scope) -> set[str]:
    """The working tree as it is to be merged, and the learnings branch, which CI has no worktree for."""
    roots = tuple(root._replace(namespaces=None) for root in scope.roots if root.scope == scope.name)
    return {*list_notes(roots, []), *learnings_on_branch(scope.repo)}


def _check_active_version(scope: Scope) -> None:
    registry = read_registry(scope.repo)
    if registry.active is None or registry.active == OFF:
        return
    entry = registry.entry(registry.active)
    if entry.artifact.uri.startswith(f"{MEMBER_STORE_SCHEME}:"):
        raise TeamAIError(
            f"{registry.active} is stored only on the machine that trained it, where teammates cannot reach it; "
            "set improve.artifactStore to a shared folder and run again"
        )
    store = store_holding(entry.artifact, load_settings(scope, Inputs()).settings.artifact_store, scope.repo)
    require_releasable(registry.active, entry, store.resolve(entry.evaluation.report))
    store.resolve(entry.artifact)
