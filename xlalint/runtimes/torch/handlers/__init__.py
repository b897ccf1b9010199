"""What the calls with a `TorchEffect` do. The analysis imports these, to register them."""
