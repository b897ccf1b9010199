"""The oracle for JAX and MLX: the real library judges the findings on generated programs."""
