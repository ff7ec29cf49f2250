"""The stages of a run, and the Dagster assets over them."""
