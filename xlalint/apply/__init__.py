"""Change the user's files: apply fixes and add comments, and lose nothing."""
