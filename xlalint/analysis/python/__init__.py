"""What Python's own constructs do. Importing a module here registers its handlers."""
