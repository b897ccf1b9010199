"""What MLX's functions and the methods of its arrays do, by name."""

MODULES = ("random", "linalg", "fft", "fast", "distributed")  # those of `mlx.core` that have ops

READ_METHODS = {
    **dict.fromkeys(("__repr__", "__format__"), "show"),
    **dict.fromkeys(("item", "__float__", "__int__", "__complex__", "__index__"), "scalar"),
    **dict.fromkeys(("tolist", "__array__", "__dlpack__", "__bytes__", "__getstate__"), "copy"),
    "__bool__": "test",
}
SAVES = ("save", "savez", "savez_compressed", "save_safetensors", "save_gguf")
TRANSFORMS = ("grad", "value_and_grad", "vmap", "checkpoint")  # each returns a function
ARRAY_PROPERTIES = ("T", "mT", "real", "imag")

_NAMES = {
    "inert": """
        __init__ __copy__ __setstate__ __len__ __dlpack_device__ __array_namespace__ export_to_dot
        result_type can_cast einsum_path get_array_buffer_size
    """,
    "heavy": """
        matmul __matmul__ __imatmul__ addmm einsum tensordot quantized_matmul gather_mm gather_qmm
        block_masked_mm conv1d conv2d conv3d conv_general conv_transpose1d conv_transpose2d
        conv_transpose3d convolve scaled_dot_product_attention vjp jvp fft fft2 fftn rfft inv svd
    """,
    "factory": """
        zeros ones full empty eye identity arange linspace zeros_like ones_like full_like load
        uniform normal randint bernoulli truncated_normal gumbel laplace permutation key
    """,
    "view": """
        reshape flatten unflatten squeeze expand_dims transpose swapaxes moveaxis T mT view
        broadcast_to split stop_gradient __getitem__ __iter__ __deepcopy__
    """,
    "pick": "argmax categorical",
}
OP_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
