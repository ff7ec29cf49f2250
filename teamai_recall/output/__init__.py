"""How results are shown to agents."""
