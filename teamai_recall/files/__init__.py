"""Reads what people write: text, YAML, and whether either has changed."""
