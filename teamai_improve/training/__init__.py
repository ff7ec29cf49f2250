"""Learns from the dataset and exports a bundle."""
