telemetry:
  enabled: false
nux:
  enabled: false
storage:
  postgres:
    postgres_url:
      env: TEAMAI_IMPROVE_POSTGRES_URL
# Workers share no folder for their output. What a stage says is in the event log.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
