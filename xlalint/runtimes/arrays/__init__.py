"""What JAX and MLX share: arrays that are all on the device, and functions over trees of them."""
