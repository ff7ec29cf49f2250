"""What came of each search, and how that reaches the team. None of it runs inside a search."""
