"""Give a verdict from the counts, and a cost from the times."""
