"""What the Dagster UI loads, and what `teamai improve run` executes."""

import dagster as dg

from teamai_improve.pipeline.assets import ASSETS
from teamai_improve.pipeline.request import cluster_is_configured, served_repos
from teamai_improve.pipeline.schedules import JOB, nightly_schedule


def _executor() -> dg.ExecutorDefinition:
    if cluster_is_configured():
        from teamai_improve.pipeline.cluster import watchful_celery_executor

        return watchful_celery_executor
    # The stages form one line, and a process for each would import torch again and again.
    return dg.in_process_executor


definitions = dg.Definitions(
    assets=ASSETS,
    jobs=[dg.define_asset_job(JOB, description="Train, judge and register a model for one team repo.")],
    schedules=[nightly_schedule(repo) for repo in served_repos()],
    executor=_executor(),
)


def improve_job() -> dg.JobDefinition:
    return definitions.resolve_job_def(JOB)
