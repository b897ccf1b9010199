"""Each entry of the models of JAX and MLX has its effect measured on the real library."""
