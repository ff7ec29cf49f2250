"""Which team repo an `improve` command is about."""

import os
from pathlib import Path

from teamai_improve.git import git_value
from teamai_recall.config.discovery import find_scope
from teamai_recall.config.settings import Effective
from teamai_recall.errors import TeamAIError
from teamai_recall.files.inputs import Inputs
from teamai_recall.knowledge.scope import Scope
from teamai_recall.state import short_hash


def team_scope(repo: str | None) -> Scope:
    """The folder given; else the team repo that the working directory is in; else the one that teamai-cli set up."""
    if repo is None:
        around = (folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / "teamai.yaml").is_file())
        repo = next(map(str, around), None)
    scope = find_scope(None if repo is None else os.path.realpath(os.path.expanduser(repo)), Inputs())
    if scope is None:
        raise TeamAIError("no team repo is set up here; pass --repo DIR")
    return scope


def owner_of(repo: str, effective: Effective) -> str:
    """Names the registry that decides an artifact's fate: the remote's in a shared store, else this clone's."""
    remote = effective.settings.artifact_store and git_value(repo, "remote", "get-url", "origin")
    return short_hash(effective.team, (remote, git_value(repo, "rev-parse", "--show-prefix")) if remote else repo)
