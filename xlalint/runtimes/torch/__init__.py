"""PyTorch and the frameworks built on it, whichever runtime they run on."""
