"""What a search leaves behind: votes, the session's quality cache and the log."""
