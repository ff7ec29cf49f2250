"""Pins the knowledge that a run reads, and reads it back whatever has happened to the working tree since."""

import hashlib
import io
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from teamai_improve.git import git, git_value
from teamai_recall.config.discovery import folder_scope
from teamai_recall.errors import TeamAIError
from teamai_recall.files.documents import Strict
from teamai_recall.files.inputs import Inputs
from teamai_recall.files.text import MAX_NOTE_BYTES
from teamai_recall.knowledge.scope import NOTE_SUFFIXES, Root, list_notes, team_roots
from teamai_recall.ranking.graph_boost import GRAPH_FILE

LEARNINGS_BRANCH = "teamai-learnings"
GRAPH = f"teamwiki/{GRAPH_FILE}"
FOLDER = "folder"


class Revision(Strict):
    repo: str
    commits: dict[str, str]
    """For each branch its commit or, without Git, a hash of the files under the name `folder`."""
    files: dict[str, str]
    """For each note's id, and the graph, the Git blob or SHA-256 of its content."""
    uncommitted: int = 0

    @property
    def note_ids(self) -> list[str]:
        return [name for name in self.files if name != GRAPH]

    def read(self) -> Iterator[tuple[str, bytes]]:
        if FOLDER in self.commits:
            for name, data in _working_files(self.repo):
                if hashlib.sha256(data).hexdigest() != self.files.get(name):
                    raise TeamAIError(f"{name} changed during the run; commit the notes to Git, or run again")
                yield name, data
            return
        stream = io.BytesIO(git(self.repo, "cat-file", "--batch", given="\n".join(self.files.values()).encode()))
        for name in self.files:
            header = stream.readline().split()
            if len(header) != 3:
                raise TeamAIError(f"Git no longer has the pinned content of {name}")
            yield name, stream.read(int(header[2]) + 1)[:-1]


def pin_revision(repo: str) -> Revision:
    head = _commit_of(repo, "HEAD")
    commits = {"HEAD": head} if head else {}
    blobs = _blobs(repo, head) if head else {}
    if head and (learnings := _newest_learnings(repo)):
        commits[LEARNINGS_BRANCH] = learnings
        blobs |= _learnings_in(repo, learnings)
    is_team = bool(folder_scope(repo, Inputs()).roots[0].prefix) or (
        len(commits) > 1 and Path(repo, "teamai.yaml").exists()
    )
    files = {name: blobs[name] for name in _notes_among(blobs, is_team)}
    if files:
        status = git(repo, "status", "--porcelain", "-z", "--untracked-files=all", "--", ".")
        changed = sum(os.fsdecode(entry).endswith(NOTE_SUFFIXES) for entry in status.split(b"\0"))
        graph = {GRAPH: blobs[GRAPH]} if GRAPH in blobs else {}
        return Revision(repo=repo, commits=commits, files=files | graph, uncommitted=changed)
    files = {name: hashlib.sha256(data).hexdigest() for name, data in _working_files(repo)}
    return Revision(repo=repo, commits={FOLDER: hashlib.sha256(ascii(files).encode()).hexdigest()}, files=files)


def learnings_on_branch(repo: str) -> list[str]:
    commit = _commit_of(repo, "HEAD") and _newest_learnings(repo)
    return list(_learnings_in(repo, commit)) if commit else []


def _notes_among(blobs: dict[str, str], is_team: bool) -> list[str]:
    """Lays the names out as empty files, so that the search's own rules decide what is a note."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in blobs:
            if name.endswith(NOTE_SUFFIXES) and ".." not in name.split("/"):
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).touch()
        roots = team_roots(scratch, "project") if is_team else (Root(scratch, "", "project"),)
        return sorted(name for name in list_notes(roots, []) if name in blobs and name.isprintable())


def _working_files(repo: str) -> Iterator[tuple[str, bytes]]:
    roots = folder_scope(repo, Inputs()).roots
    paths = {name: Path(roots[root].path_of(name)) for name, (root, _) in sorted(list_notes(roots, []).items())}
    if (graph := Path(repo, GRAPH)).is_file() and graph.resolve().is_relative_to(repo):
        yield GRAPH, graph.read_bytes()
    for name, path in paths.items():
        if name.isprintable() and os.access(path, os.R_OK) and path.stat().st_size <= MAX_NOTE_BYTES:
            yield name, path.read_bytes()


def _newest_learnings(repo: str) -> str | None:
    branches = [f"refs/heads/{LEARNINGS_BRANCH}", f"refs/remotes/origin/{LEARNINGS_BRANCH}"]
    newest = git(repo, "for-each-ref", "--sort=-committerdate", "--count=1", "--format=%(objectname)", *branches)
    return newest.decode().strip() or None


def _learnings_in(repo: str, commit: str) -> dict[str, str]:
    whole_tree = _blobs(repo, commit, "--full-tree")
    return {name: blob for name, blob in whole_tree.items() if name.startswith("learnings/")}


def _blobs(repo: str, commit: str, *options: str) -> dict[str, str]:
    """Regular files only: a symbolic link or a submodule is no note."""
    blobs = {}
    for entry in filter(None, git(repo, "ls-tree", "-rlz", *options, commit).split(b"\0")):
        about, _, path = entry.partition(b"\t")
        mode, _, blob, size = about.decode().split()
        name = os.fsdecode(path)
        if mode.startswith("100") and (int(size) <= MAX_NOTE_BYTES or name == GRAPH):
            blobs[name] = blob
    return blobs


def _commit_of(repo: str, name: str) -> str | None:
    return git_value(repo, "rev-parse", "--verify", f"{name}^{{commit}}")
