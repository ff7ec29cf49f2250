"""The process behind `background.Chore`."""

import os
import sys

from teamai_recall.background import Chore
from teamai_recall.state import locked


def download(chore: Chore, repo: str, version: str) -> None:
    from teamai_recall.config.discovery import folder_scope
    from teamai_recall.config.inputs import Inputs
    from teamai_recall.config.registry import read_registry
    from teamai_recall.config.settings import load_settings
    from teamai_recall.storage.caches import clear, old_caches
    from teamai_recall.storage.stores import store_holding

    settings = load_settings(folder_scope(repo, Inputs()), Inputs()).settings
    entry = read_registry(repo).entry(version)
    store = store_holding(entry.artifact, settings.artifact_store, repo)
    for artifact in entry.needed_by_members:
        store.resolve(artifact)
    chore.forget()
    clear(old_caches(settings.retention_days))


def run(state: str, name: str, *arguments: str) -> None:
    chore = Chore(state, name)
    with locked(chore.lock):
        try:
            {"download": download}[name](chore, *arguments)
        except Exception as error:  # Nobody is watching: `teamai improve` shows it.
            chore.record(str(error))


if __name__ == "__main__":
    if os.fork() == 0:
        os.nice(10)
        run(*sys.argv[1:])
    os._exit(0)
