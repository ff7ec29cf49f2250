"""What a run starts from: the recipe, the golden cases and a pinned revision of the notes."""
