"""Judges a bundle on the golden cases."""
