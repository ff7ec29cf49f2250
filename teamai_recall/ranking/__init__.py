"""Finds candidates and orders them."""
