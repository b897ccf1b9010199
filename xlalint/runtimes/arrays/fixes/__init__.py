"""Fixes for runtimes that have no wait for everything, so that each has to name a result."""
