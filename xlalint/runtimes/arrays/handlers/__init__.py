"""What the calls of array libraries do."""
