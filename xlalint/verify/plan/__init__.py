"""What to run, in which interpreter, and where the probes go."""
