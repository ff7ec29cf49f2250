"""Where a team keeps what is too large, or changes too often, for Git: a folder or an S3 bucket."""
