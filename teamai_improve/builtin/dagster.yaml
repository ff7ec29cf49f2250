telemetry:
  enabled: false
nux:
  enabled: false
# Training takes every core, so runs launched from the UI wait for each other.
concurrency:
  runs:
    max_concurrent_runs: 1
