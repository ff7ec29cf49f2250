"""Writes the registry, and reports on what is serving."""
