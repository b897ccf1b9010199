"""How to call each entry. A key is a whole name or the end of one."""

from __future__ import annotations

# Tried in turn for an entry with no arguments of its own. A method's receiver comes first.
USUAL_ARGUMENTS = ("x", "x, x", "", "key, (4, 4)", "(4, 4)", "key, x", "vector, vector")

ARGUMENTS = {
    "arange": "4",
    "astype": "x, xp.float16",
    "view": "x, xp.int32",
    "reshape": "x, (16,)",
    "swapaxes": "x, 0, 1",
    "moveaxis": "x, 0, 1",
    "expand_dims": "x, 0",
    "broadcast_to": "x, (2, 4, 4)",
    "squeeze": "x[None]",
    "split": "x, 2",
    "clip": "x, 0, 1",
    **dict.fromkeys(("einsum", "einsum_path"), "'ij,jk', x, x"),
    "convolve": "vector, vector",
    **dict.fromkeys(("eye", "identity", "tri"), "4"),
    **dict.fromkeys(("zeros", "ones", "empty"), "(4, 4)"),
    "full": "(4, 4), 2.0",
    "full_like": "x, 2.0",
    "linspace": "0, 1, 4",
    **dict.fromkeys(("array", "asarray", "device_put"), "host"),
    "finfo": "xp.float32",
    "iinfo": "xp.int32",
    "issubdtype": "xp.float32, xp.floating",
    "set_printoptions": "precision=8",
    **dict.fromkeys(("item", "__float__", "__int__"), "scalar"),
    "assert_allclose": "x, x",
    **dict.fromkeys(("random.key", "PRNGKey", "seed"), "0"),
    "random.split": "key",
    "fold_in": "key, 1",
    "jvp": "xp.sin, (x,), (x,)",
    # JAX
    "jax.vjp": "xp.sin, x",
    "bincount": "index",
    "repeat": "vector, index",
    **dict.fromkeys(("compress", "extract"), "index, vector"),
    **dict.fromkeys(("numpy.save", "numpy.savez"), "folder / 'written', x"),
    "load": "str(folder / 'saved.npy')",
    "numpy.dtype": "'float32'",
    "dot_general": "x, x, (((1,), (0,)), ((), ()))",
    **dict.fromkeys(
        ("conv", "conv_general_dilated"), "x[None, None], x[None, None], (1, 1), 'SAME'"
    ),
    "dot_product_attention": "x[None], x[None], x[None]",
    "choice": "key, vector",
    "resize": "x, (2, 2), 'nearest'",
    "segment_sum": "vector, index, 4",
    "convolve2d": "x, x",
    "cg": "x, vector",
    **dict.fromkeys(("TraceAnnotation", "StepTraceAnnotation", "named_scope"), "'span'"),
    "eval_shape": "xp.sin, x",
    **dict.fromkeys(("make_jaxpr", "Partial"), "xp.sin"),
    "make_mesh": "(1,), ('x',)",
    "ShapeDtypeStruct": "(4,), xp.float32",
    "jax.default_device": "jax.devices()[0]",
    "config.update": "'jax_enable_x64', False",
    **dict.fromkeys(("tree.map", "tree_map"), "xp.sin, [x]"),
    **dict.fromkeys(("leaves", "tree_leaves", "tree.flatten", "tree_flatten"), "{'x': x}"),
    "equinox.filter": "x, equinox.is_array",
    "flax.Module.init": "dense, key, x",
    "flax.Module.apply": "dense, params, x",
    "apply_fn": "params, x",
    "optax.GradientTransformation.init": "{'w': x}",
    "optax.GradientTransformation.update": "{'w': x}, optimizer.init(x)",
    **dict.fromkeys(("nnx.state", "nnx.split"), "network"),
    "nnx.update": "network, nnx.state(network)",
    "nnx.merge": "*nnx.split(network)",
    "TrainState.create": "apply_fn=None, params={'w': x}, tx=optimizer",
    "nnx.Optimizer": "network, optimizer, wrt=nnx.Param",
    "nnx.Linear": "4, 4, rngs=nnx.Rngs(0)",
    "equinox.nn.Linear": "4, 4, key=key",
    "linen.Dense": "4",
    **dict.fromkeys(("optax.sgd", "SGD"), "0.1"),
    # MLX
    "mlx.core.vjp": "xp.sin, (x,), (x,)",
    "mlx.core.random.uniform": "shape=(4, 4)",
    "linalg.qr": "x, stream=mx.cpu",
    "addmm": "x, x, x",
    **dict.fromkeys(("conv1d", "conv_transpose1d", "conv_general"), "x[None], x[None]"),
    **dict.fromkeys(("conv2d", "conv_transpose2d"), "x[None, None], x[None, None]"),
    "conv3d": "x[None, None, None], x[None, None, None]",
    **dict.fromkeys(
        ("quantized_matmul", "gather_qmm"),
        "mx.tile(x, 16), *mx.quantize(mx.tile(x, 16)), transpose=True",
    ),
    "scaled_dot_product_attention": "*[x[None, None]] * 3, scale=1",
    "core.save": "str(folder / 'written'), x",
    **dict.fromkeys(("core.savez", "savez_compressed"), "str(folder / 'written'), x=x"),
    **dict.fromkeys(("save_safetensors", "save_gguf"), "str(folder / 'written'), {'x': x}"),
    "save_weights": "network, str(folder / 'weights.npz')",
    "load_weights": "network, [('weight', x), ('bias', vector)]",
    "set_dtype": "network, mx.float16",
    "tree_unflatten": "[('x', x)]",
    "nn.quantize": "network, class_predicate=lambda *_: False",
    "clip_grad_norm": "{'x': x}, 1.0",
    "Optimizer.update": "optimizer, network, network.parameters()",
    "Optimizer.apply_gradients": "optimizer, network.parameters(), network",
    "mlx.nn.Linear": "4, 4",
    "Device": "mx.cpu",
    **dict.fromkeys(("stream", "new_stream", "default_stream"), "mx.default_device()"),
}

# A member that stands for each `prefix.*` that the checks can measure.
MEMBERS = {
    "jax.numpy.*": "tanh",
    "jax.numpy.linalg.*": "inv",
    "jax.numpy.fft.*": "fft",
    "jax.nn.*": "softmax",
    "jax.lax.*": "exp",
    "jax.image.*": "resize",
    "jax.ops.*": "segment_sum",
    "jax.scipy.*": "special.erf",
    "jax.scipy.linalg.*": "solve",
    "jax.scipy.signal.*": "convolve2d",
    "jax.scipy.sparse.*": "linalg.cg",
    "jax.lax.linalg.*": "cholesky",
    "jax.random.*": "normal",
    "jax.config.*": "update",
    "jax.sharding.*": "PartitionSpec",
    "flax.linen.*": "relu",
    "flax.nnx.*": "relu",
    "optax.*": "sgd",
    "optax.losses.*": "l2_loss",
    "numpy.testing.*": "assert_allclose",
    "mlx.core.*": "tanh",
    "mlx.core.linalg.*": "qr",
    "mlx.core.fft.*": "fft",
    "mlx.core.random.*": "uniform",
    "mlx.core.metal.*": "is_available",
    "mlx.core.cuda.*": "is_available",
    "mlx.nn.*": "softmax",
    "mlx.optimizers.*": "SGD",
}

# Names that the catalog knows only by a pattern.
PATTERN_MEMBERS = {
    "jax": ("flax.nnx.Linear", "equinox.nn.Linear", "flax.linen.Dense", "optax.l2_loss"),
    "mlx": ("mlx.nn.Linear", "mlx.nn.Tanh", "mlx.core.get_peak_memory"),
}

# What is meant by a name that cannot be looked up.
STAND_INS = {
    "jax.Array.set": "lambda x: x.at[0].set(1.0)",
    **{
        f"{array}.{method}": f"lambda x: x.at[0].{method}(2.0)"
        for array in ("jax.Array", "mlx.core.array")
        for method in ("add", "multiply")
    },
    "flax.Module.init": "type(dense).init",
    "flax.Module.apply": "type(dense).apply",
    "flax.Module.train": "lambda: network.train()",
    "flax.Module.eval": "lambda: network.eval()",
    "optax.GradientTransformation.init": "optimizer.init",
    "optax.GradientTransformation.update": "optimizer.update",
    "jax.Array.apply_fn": "state.apply_fn",
    "jax.Array.apply_gradients": "lambda: state.apply_gradients(grads=params)",
}

CANNOT_RUN = {
    "?*": "it is a guess from a name",
    "*.Module.__init__": "it only runs inside a subclass",
    "einops.*": "it is another package",
    "mlx_lm.*": "it is another package, and downloads weights",
    "*_kernel": "it needs a GPU",
    "*.pallas_call": "it needs a GPU or a TPU",
    "jax.debug.*": "the CPU runs a callback inline, as other devices do not",
    "jax.distributed.*": "it looks for a cluster",
    "mlx.core.distributed.init": "it looks for a cluster",
    "mlx.nn.average_gradients": "it looks for a cluster",
    "mlx.core.disable_compile": "it would change the other checks",
    "jax.tree_map": "it is gone from today's JAX",
    "jax.tree_leaves": "it is gone from today's JAX",
}

# How each function that takes a function is given `f`, which takes one array.
WRAPPINGS = {
    "shard_map": "target(f, mesh=jax.make_mesh((1,), ('x',)), in_specs=jax.P(), out_specs=jax.P())",
    "mlx.nn.value_and_grad": "target(network, f)",
}
# The same for those that run it. `f` gives back the array that it is given.
RUNS = {
    "scan": "target(f, x, length=2)",
    "cond": "target(True, f, f, x)",
    "switch": "target(0, [f, f], x)",
    "fori_loop": "target(0, 2, f, x)",
    "while_loop": "target(never, f, x)",
    "map": "target(f, x)",
}
