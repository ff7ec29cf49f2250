"""Runs the job on this machine, or on a cluster's workers. Dagster is imported only to submit."""

from teamai_improve.pipeline.handover import share_record, shared_record
from teamai_improve.pipeline.request import Request, TrainingProvider, cluster_is_configured
from teamai_improve.release.runs import Run, read_run, run_folder
from teamai_recall.config.settings import load_settings
from teamai_recall.files.inputs import Inputs
from teamai_recall.knowledge.scope import Scope
from teamai_recall.storage.stores import open_store


def open_training(scope: Scope) -> TrainingProvider:
    return ClusterTraining(scope) if cluster_is_configured() else LocalTraining(scope)


class LocalTraining:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def submit(self, request: Request) -> str:
        from teamai_improve.pipeline import launch

        return launch.see_through(self._scope, request, launch.in_this_process, self.status).run_id

    def status(self, run_id: str) -> Run:
        return read_run(run_folder(self._scope.state, run_id))


class ClusterTraining:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._store = open_store(load_settings(scope, Inputs()).settings.artifact_store, scope.repo)

    def submit(self, request: Request) -> str:
        from teamai_improve.pipeline import launch

        run = launch.see_through(self._scope, request, launch.on_workers, self.status)
        share_record(self._store, run)
        return run.run_id

    def status(self, run_id: str) -> Run:
        folder = run_folder(self._scope.state, run_id)
        return shared_record(self._store, run_id) or read_run(folder)
