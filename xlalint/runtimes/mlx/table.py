"""MLX, with its layers, its optimizers and mlx-lm."""

from __future__ import annotations

from xlalint.models.api import Api, Effect, Parameter, Table, Trait, each
from xlalint.models.catalog import Catalog
from xlalint.models.lowering import Baked, Flow, Lowering
from xlalint.runtimes.arrays import table as arrays
from xlalint.runtimes.arrays.table import COMPUTE, HEAVY, ON_ARGUMENTS, ArrayEffect

_CORE = "mlx.core"
ARRAY = f"{_CORE}.array"
NETWORK = "mlx.nn.Module"
OPTIMIZER = "mlx.optimizers.Optimizer"
LIBRARY = arrays.library("mlx", ARRAY, NETWORK, OPTIMIZER)

_ARRAYS: Table = {
    **arrays.table(_CORE, ARRAY),
    **each(
        _CORE,
        "addmm conv1d conv2d conv3d conv_general conv_transpose1d conv_transpose2d "
        "quantized_matmul gather_mm gather_qmm block_masked_mm",
        HEAVY,
    ),
    f"{_CORE}.fast.scaled_dot_product_attention": HEAVY,
    **each(f"{_CORE}.fast", "metal_kernel cuda_kernel", Api(ArrayEffect.LAYER, Trait.HEAVY)),
    f"{_CORE}.random.*": Api(ArrayEffect.FACTORY, Trait.RANDOM),
    **each(f"{_CORE}.random", "key split", Api(ArrayEffect.KEY)),
    **each(f"{_CORE}.random", "categorical permutation", COMPUTE),
    f"{_CORE}.load": Api(ArrayEffect.FACTORY, Trait.GIVES_ANYTHING),
}

_WAITS: Table = {
    f"{_CORE}.eval": Api(Effect.WAIT_FOR, Trait.TO_HOST),
    f"{_CORE}.async_eval": Api(Effect.LAUNCH),
    f"{_CORE}.synchronize": Api(Effect.WAIT),
    **each(
        _CORE,
        "save savez savez_compressed save_safetensors save_gguf",
        Api(Effect.WAIT_FOR, Trait.TO_HOST),
    ),
    f"{NETWORK}.save_weights": Api(Effect.WAIT_FOR, Trait.TO_HOST),
    "builtins.memoryview": Api(Effect.READ_COPY),
}

_TRANSFORMS: Table = {
    f"{_CORE}.compile": Api(
        Effect.COMPILE_FUNCTION, Trait.NEVER_CACHED | Trait.BAKES_NUMBERS, Parameter(0, "fun")
    ),
    **each(_CORE, "vmap checkpoint", Api(ArrayEffect.TRANSFORM)),
    f"{_CORE}.grad": Api(ArrayEffect.DIFFERENTIATE),
    f"{_CORE}.value_and_grad": Api(ArrayEffect.DIFFERENTIATE, value=True),
    "mlx.nn.value_and_grad": Api(ArrayEffect.DIFFERENTIATE, subject=Parameter(1, "fn"), value=True),
    **each(_CORE, "jvp vjp", Api(ArrayEffect.COMPUTE, Trait.HEAVY | Trait.GIVES_ANYTHING)),
    **each(_CORE, "custom_function export_function import_function", ON_ARGUMENTS),
    "mlx.utils.tree_map": Api(ArrayEffect.MAP_TREE),
    "mlx.utils.tree_flatten": Api(ArrayEffect.LEAVES, Trait.NAMED),
    "mlx.utils.tree_unflatten": Api(Effect.SAME),
}

_NETWORKS: Table = {
    "mlx.nn.*": COMPUTE,
    NETWORK: Api(ArrayEffect.LAYER),
    "mlx.nn.Sequential": Api(ArrayEffect.LAYER, Trait.OF_LAYERS),
    **each("mlx.nn.init mlx.nn.utils", "*", ON_ARGUMENTS),
    "mlx.nn.quantize": Api(Effect.METADATA),
    "mlx.nn.average_gradients": Api(Effect.SAME),
    **each(NETWORK, "parameters trainable_parameters", Api(ArrayEffect.PARAMETERS)),
    **each(f"{NETWORK} {OPTIMIZER}", "state", Api(ArrayEffect.PARAMETERS, Trait.ATTRIBUTE)),
    **each(NETWORK, "train eval freeze unfreeze load_weights set_dtype", Api(Effect.SAME)),
    f"{NETWORK}.__init__": Api(Effect.METADATA),
    "mlx.optimizers.*": Api(Effect.MAKE, value=OPTIMIZER),
    "mlx.optimizers.clip_grad_norm": Api(ArrayEffect.COMPUTE, Trait.GIVES_ANYTHING),
    **each(f"{OPTIMIZER} ?optimizer", "update apply_gradients", Api(ArrayEffect.UPDATE_WEIGHTS)),
    f"{OPTIMIZER}.*": ON_ARGUMENTS,
    **each("mlx_lm mlx_lm.utils", "load", Api(ArrayEffect.LOAD_NETWORK)),
}

_HOST: Table = {
    "mlx.*": ON_ARGUMENTS,
    **each(f"{_CORE}.metal {_CORE}.cuda", "*", Api(Effect.DATA)),
    **each(f"{_CORE}.distributed", "init is_available", Api(Effect.DATA)),
    **each(
        _CORE,
        "random.seed Device stream new_stream default_stream default_device device_info "
        "einsum_path clear_cache reset_peak_memory disable_compile enable_compile",
        Api(Effect.DATA),
    ),
}

TABLE: Table = {**_HOST, **_ARRAYS, **_WAITS, **_TRANSFORMS, **_NETWORKS}

CATALOG = Catalog(
    TABLE,
    patterns=(
        (
            "mlx",
            rf"nn\.{arrays.LAYER_WITH_WEIGHTS}",
            Api(ArrayEffect.LAYER, Trait.HEAVY | Trait.RANDOM),
        ),
        ("mlx", r"nn\.[A-Z]\w*", Api(ArrayEffect.LAYER)),
        ("mlx", r"core\.(get|set|is)_\w+", Api(Effect.DATA)),
    ),
    always_modelled=frozenset({LIBRARY.package}),
)

LOWERING = Lowering(
    flows=arrays.flows(_CORE, ARRAY),
    baked=arrays.shapes(_CORE, f"{_CORE}.random", after_key=0),
    advice={
        Baked.SHAPE: "pad to a fixed size or to a few sizes, or compile with `shapeless=True`",
        Baked.CONSTANT: "pass it as `mx.array(value)`, which is an input of the compiled function",
        Baked.FUNCTION: "build it once, before the loop, and pass what changes as an array",
        Flow.JOINS: "make the array its full size at the start, and fill it in",
    },
)
