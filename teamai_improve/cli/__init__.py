"""The `teamai` command."""
