"""The keyword index, a cache of the notes."""
