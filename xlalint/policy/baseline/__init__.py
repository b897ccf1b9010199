"""Record today's findings, so that only new ones fail a run."""
