"""Finds and reads a team's notes."""
