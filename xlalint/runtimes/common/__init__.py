"""What runtimes share that have no tensor library in common."""
