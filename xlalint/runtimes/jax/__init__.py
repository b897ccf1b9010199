"""JAX, with flax, optax, equinox and torchax."""
