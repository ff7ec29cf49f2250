"""What the Dagster UI loads, and what `teamai improve run` executes."""

import dagster as dg

from teamai_improve.pipeline.assets import ASSETS

JOB = "improve"

definitions = dg.Definitions(
    assets=ASSETS,
    jobs=[dg.define_asset_job(JOB, description="Train, judge and register a model for one team repo.")],
    # The stages form one line, and a process for each would import torch again and again.
    executor=dg.in_process_executor,
)
