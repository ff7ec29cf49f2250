"""Trains, judges and releases the model behind `teamai recall`."""
