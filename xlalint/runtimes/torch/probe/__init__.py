"""The parts of a probe that all of torch's runtimes share."""
