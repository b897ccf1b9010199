"""One folder for each runtime, and for each tensor library that runtimes share."""
