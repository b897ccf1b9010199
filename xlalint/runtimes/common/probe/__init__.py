"""The parts of a probe for a runtime that has no counters, so that its calls must be hooked."""
