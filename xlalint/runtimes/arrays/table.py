"""The effects and the names that array libraries in the manner of NumPy have in common."""

from __future__ import annotations

from enum import auto

from xlalint.models.api import Api, Effect, Parameter, Table, Trait, each
from xlalint.models.enums import FastEnum
from xlalint.models.lowering import Baked, BakedArgument, Flow
from xlalint.models.runtime import NOTHING, TensorLibrary


class ArrayEffect(FastEnum):
    """Each has its handler in `handlers/`."""

    COMPUTE = auto()
    VIEW = auto()
    FACTORY = auto()
    KEY = auto()  # makes something too small to count, such as a key for random numbers
    FROM_DATA = auto()
    DELEGATE = auto()  # NumPy calls the array's own method, and so reads nothing
    TRANSFORM = auto()  # gives a function that runs its subject on many inputs
    DIFFERENTIATE = auto()  # the same for a gradient, and for the value too if `Api.value`
    MAP_TREE = auto()
    LEAVES = auto()
    LAYER = auto()
    LOAD_NETWORK = auto()  # gives one that is ready, and its tokenizer
    INITIALISE = auto()  # gives the parameters of a network that holds none
    APPLY = auto()  # runs such a network
    PURE_LIBRARY = auto()  # its calls can be compiled, so none of them waits
    PARAMETERS = auto()
    UPDATE_WEIGHTS = auto()


HANDLERS = tuple(
    f"xlalint.runtimes.arrays.handlers.{name}" for name in ("networks", "ops", "transforms")
)

PURE_OBJECT = "?pure"  # the prefix of the methods of such a library's objects
COMPUTE = Api(ArrayEffect.COMPUTE)
HEAVY = Api(ArrayEffect.COMPUTE, Trait.HEAVY)
ON_ARGUMENTS = Api(Effect.OPAQUE, Trait.ONLY_ARGUMENTS)
LAYER_WITH_WEIGHTS = (
    r"(Dense|\w*Linear|Conv|Embed|\w*Attention|Transformer|MLP|\w*(LSTM|GRU|RNN))\w*"
)

_REDUCTIONS = "sum mean max min argmax argmin std var prod all any"
_VIEWS = "reshape transpose squeeze flatten ravel swapaxes moveaxis view"


def library(package: str, array: str, network: str, optimizer: str) -> TensorLibrary:
    return TensorLibrary(
        package=package,
        tensor=array,
        network=network,
        optimizer=optimizer,
        makers={ArrayEffect.LAYER: network, ArrayEffect.PURE_LIBRARY: PURE_OBJECT},
        forward="__call__",
        gradient="",
        weights=("weight", "bias", "kernel"),
        device_keyword="device",
        placing_methods=(),
        device_type="platform",
        host_type="cpu",
        may_draw=NOTHING,
    )


def table(module: str, array: str) -> Table:
    """For a module of functions, and for the class of its arrays."""
    both = f"{module} {array}"
    return {
        f"{module}.*": COMPUTE,
        f"{module}.linalg.*": HEAVY,
        f"{module}.fft.*": HEAVY,
        **each(module, "matmul dot einsum tensordot inner outer kron convolve sort argsort", HEAVY),
        **each(array, "dot", HEAVY),
        **each(array, "abs sqrt square exp log cumsum clip round add multiply astype", COMPUTE),
        **each(f"{module}.linalg", "norm", COMPUTE),
        **each(both, _REDUCTIONS, Api(ArrayEffect.COMPUTE, Trait.REDUCES)),
        **each(both, _VIEWS, Api(ArrayEffect.VIEW)),
        **each(module, "expand_dims broadcast_to split", Api(ArrayEffect.VIEW)),
        f"{array}.T": Api(ArrayEffect.VIEW, Trait.ATTRIBUTE),
        f"{array}.at": Api(Effect.SAME, Trait.ATTRIBUTE),
        **each(module, "zeros ones empty full eye identity tri", Api(ArrayEffect.FACTORY)),
        **each(module, "arange linspace zeros_like ones_like full_like", Api(ArrayEffect.FACTORY)),
        **each(module, "array asarray", Api(ArrayEffect.FROM_DATA)),
        **each(module, "finfo iinfo issubdtype result_type set_printoptions", Api(Effect.DATA)),
        **each(
            array, "shape ndim dtype size nbytes itemsize", Api(Effect.METADATA, Trait.ATTRIBUTE)
        ),
        **each(array, "item __float__ __int__", Api(Effect.READ_SCALAR)),
        f"{array}.tolist": Api(Effect.READ_COPY),
        "numpy.testing.*": Api(Effect.SAVE),
        "einops.*": COMPUTE,
    }


def flows(module: str, array: str) -> dict[str, Flow]:
    return {
        **each(f"{module} {array}", "astype transpose expand_dims T tolist", Flow.KEEPS_SHAPE),
        f"{array}.shape": Flow.LENGTH,
        **each(module, "array asarray stack", Flow.STACKS),
        **each(module, "concatenate concat hstack vstack", Flow.JOINS),
        **each(module, "arange linspace", Flow.SERIES),
    }


def shapes(module: str, random: str, after_key: int) -> dict[str, tuple[BakedArgument, ...]]:
    """The arguments that give a new array its shape."""
    return {
        **each(
            module,
            "zeros ones empty full eye",
            (BakedArgument(Parameter(0, "shape"), Baked.SHAPE),),
        ),
        **each(random, "normal", (BakedArgument(Parameter(after_key, "shape"), Baked.SHAPE),)),
        f"{module}.arange": (
            BakedArgument(Parameter(0), Baked.SHAPE, and_rest=True, is_span=True),
        ),
    }
