"""Which arguments torch_xla bakes into a graph, and which ops it runs on the host.

Any other number is an input of the graph. The rows were measured on 2.9.0, on XLA's CPU device, and
`tests/oracle/test_lowering.py` measures each again.
"""

from __future__ import annotations

from xlalint.models.api import Parameter, each
from xlalint.models.lowering import Baked, BakedArgument, Flow, HostOp, Lowering, Option, Phase
from xlalint.runtimes.torch.table import TENSOR

_OPS = f"torch {TENSOR}"
_F = "torch.nn.functional"
_NN = "torch.nn"
_PL = "torch_xla.distributed.parallel_loader"

_BY_TENSOR = "`torch.tensor([i], device=device)`"
_ADVICE: dict[Baked | Flow, str] = {
    Baked.SHAPE: "keep the shape fixed, and mask what is not in use, as with "
    "`torch.arange(size, device=device) < n`; or cut and pad on the host, before the upload",
    Baked.POSITION: f"make the position an input of the graph: `index_select` with {_BY_TENSOR}; "
    "or keep the tensor on the host, and upload each step's part",
    Baked.CONSTANT: "hold this number fixed, or let it take only a few values",
    Flow.JOINS: "make it at its full length once, write into it with `index_copy_` and "
    f"{_BY_TENSOR}, and mask the rest; or collect the pieces in a list, and join them at the end",
    Flow.STACKS: "join the list once, after the loop, or keep a running total",
    Flow.PADS_TO_LONGEST: "pad on the host to one width, or to a few, before the upload",
    Flow.COLLATES_TO_LONGEST: 'pass `padding="max_length"` and a `max_length`, or pad to a few '
    "widths with `pad_to_multiple_of`",
}
_WRITE = f"make the position an input of the graph: `index_copy_` with {_BY_TENSOR}"
_EXPONENT = "make the number an input of the graph: `torch.tensor(number, device=device)`"
_DIAGONAL = "build the mask from `torch.arange`, and compare that with the number"
_ROLL = "`index_select` with `(torch.arange(size, device=device) - shift) % size`"
_START = "add the start to a fixed range: `torch.arange(size, device=device) + start`"

Rows = tuple[BakedArgument, ...]


def _size(position: int | None, keyword: str = "size", *, and_rest: bool = False) -> Rows:
    return (BakedArgument(Parameter(position, keyword), Baked.SHAPE, and_rest=and_rest),)


def _position(position: int, keyword: str) -> Rows:
    return (BakedArgument(Parameter(position, keyword), Baked.POSITION),)


def _constant(position: int, keyword: str, advice: str = "") -> Rows:
    return (BakedArgument(Parameter(position, keyword), Baked.CONSTANT, advice),)


def _power(position: int, keyword: str) -> BakedArgument:
    parameter = Parameter(position, keyword)
    return BakedArgument(parameter, Baked.CONSTANT, _EXPONENT, takes_only_numbers=False)


BAKED: dict[str, Rows] = {
    **each("torch", "zeros ones empty rand randn eye", _size(0, and_rest=True)),
    **each(TENSOR, "new_zeros new_ones repeat expand", _size(1, and_rest=True)),
    "torch.full": _size(0),
    f"{TENSOR}.new_full": _size(1),
    "torch.randint": (*_size(2), *_size(None)),
    "torch.randperm": _size(0, "n"),
    "torch.linspace": _size(2, "steps"),
    **each(_OPS, "topk", _size(1, "k")),
    f"{_F}.interpolate": (*_size(1), *_size(2, "scale_factor")),
    "torch.arange": (
        BakedArgument(Parameter(0), Baked.SHAPE, and_rest=True, is_span=True),
        BakedArgument(Parameter(0), Baked.CONSTANT, _START, and_rest=True, is_span=True),
    ),
    **each(_OPS, "narrow", (*_size(3, "length"), *_position(2, "start"))),
    **each(_OPS, "select", _position(2, "index")),
    f"{TENSOR}.__setitem__": (BakedArgument(Parameter(1), Baked.POSITION, _WRITE),),
    f"{TENSOR}.__pow__": (_power(1, ""),),
    "torch.pow": (_power(0, "input"), _power(1, "exponent")),
    **each(TENSOR, "pow pow_", (_power(1, "exponent"),)),
    **each(_OPS, "norm", _constant(1, "p")),
    **each(_OPS, "roll", _constant(1, "shifts", _ROLL)),
    **each(_OPS, "tril triu", _constant(1, "diagonal", _DIAGONAL)),
    f"{_F}.pad": (
        BakedArgument(Parameter(1, "pad"), Baked.SHAPE, on_host_too=False),
        *_constant(3, "value"),
    ),
    f"{_F}.threshold": _constant(1, "threshold", "use `torch.where(x > threshold, x, value)`"),
    f"{_F}.layer_norm": _constant(4, "eps"),
    f"{_F}.cross_entropy": _constant(4, "ignore_index"),
    "torch.native_dropout": _constant(1, "p", "use `F.dropout`, whose rate is an input"),
}


def _given(position: int | None, keyword: str, *defaults: object) -> tuple[Option, ...]:
    return (Option(Parameter(position, keyword), defaults or (None,), unless=True),)


def _one_of(position: int | None, keyword: str, *values: object) -> tuple[Option, ...]:
    return (Option(Parameter(position, keyword), values),)


_ON_HOST = HostOp()
_MEDIAN = HostOp("use `kthvalue`, `sort` or `quantile`, which stay on the device")
_PATCHES = HostOp("use `reshape` and `permute`, or a strided convolution")
_BY_COMPARING = HostOp("compare by broadcasting, as in `(x[..., None] >= edges).sum(-1)`")
_HUBER = HostOp("use `smooth_l1_loss`, which is the same for a `delta` of 1")
_RESIZE = 'use `mode="bilinear"` or `"nearest"` in two dimensions, with no `antialias`'
_MODES = ("bicubic", "nearest-exact", "linear")
_WITH_GENERATOR = HostOp("leave `generator` out", _given(None, "generator"))

HOST_OPS: dict[str, HostOp] = {
    **each(_OPS, "median nanmedian", _MEDIAN),
    **each(_OPS, "nansum", HostOp("use `torch.nan_to_num(x).sum()`")),
    **each(_OPS, "cummin", HostOp("use `-(-x).cummax(dim).values`")),
    **each(_OPS, "mode logcumsumexp histc histogram index_reduce renorm", _ON_HOST),
    **each(_OPS, "lgamma digamma i0 stft det", _ON_HOST),
    **each("torch", "searchsorted bucketize isin", _BY_COMPARING),
    **each("torch", "polar poisson matrix_exp", _ON_HOST),
    **each("torch.special", "gammaln digamma i0", _ON_HOST),
    **each("torch.fft", "fft ifft rfft irfft fft2 ifft2 rfft2 irfft2 fftn ifftn", _ON_HOST),
    **each("torch.linalg", "solve solve_triangular det cholesky qr eig lstsq matrix_exp", _ON_HOST),
    **each("torch.distributions", "Gamma Beta Dirichlet", _ON_HOST),
    **each(_F, "unfold fold", _PATCHES),
    **each(_NN, "Unfold Fold", _PATCHES),
    f"{TENSOR}.unfold": _PATCHES,
    **each(_F, "grid_sample adaptive_max_pool3d ctc_loss multi_margin_loss", _ON_HOST),
    **each(_NN, "AdaptiveMaxPool3d CTCLoss MultiMarginLoss", _ON_HOST),
    f"{_F}.huber_loss": _HUBER,
    f"{_NN}.HuberLoss": _HUBER,
    **each(f"{_NN}.utils {_NN}.utils.parametrizations", "weight_norm", _ON_HOST),
    f"{_F}.interpolate": HostOp(
        _RESIZE, _one_of(3, "mode", *_MODES) + _one_of(6, "antialias", True)
    ),
    f"{_NN}.Upsample": HostOp(_RESIZE, _one_of(2, "mode", *_MODES)),
    f"{_F}.embedding": HostOp("leave `max_norm` out", _given(3, "max_norm")),
    f"{_NN}.Embedding": HostOp("leave `max_norm` out", _given(3, "max_norm")),
    f"{_F}.embedding_bag": HostOp("use `embedding`, and then reduce", phase=Phase.INFERENCE),
    f"{_NN}.EmbeddingBag": HostOp("use `Embedding`, and then reduce", phase=Phase.INFERENCE),
    f"{_F}.max_pool2d": HostOp(when=_given(4, "dilation", 1)),
    f"{_NN}.MaxPool2d": HostOp(when=_given(3, "dilation", 1)),
    f"{_F}.avg_pool2d": HostOp(
        "pad first, with no `ceil_mode`", _one_of(4, "ceil_mode", True), phase=Phase.BACKWARD
    ),
    f"{_NN}.AvgPool2d": HostOp(
        "pad first, with no `ceil_mode`", _one_of(3, "ceil_mode", True), phase=Phase.BACKWARD
    ),
    "torch.cdist": HostOp("write the distances out with a matrix product", phase=Phase.BACKWARD),
    **each(
        _OPS,
        "multinomial",
        HostOp(
            "take the `topk` of the log-probabilities plus Gumbel noise",
            _given(1, "num_samples", 1),
            unless=_one_of(2, "replacement", True),
        ),
    ),
    **each(_OPS, "bernoulli", _WITH_GENERATOR),
    **each(_OPS, "scatter_reduce", HostOp("divide a sum by a count", _one_of(4, "reduce", "mean"))),
    **each(_OPS, "norm", HostOp("use `(x != 0).sum()`", _one_of(1, "p", 0))),
    **each(
        _OPS,
        "addmm",
        HostOp("scale the operands first", _given(None, "alpha", 1) + _given(None, "beta", 1)),
    ),
    # Their backward pass has a lowering on a TPU.
    **each(
        _NN,
        "UpsamplingNearest2d UpsamplingBilinear2d",
        HostOp(phase=Phase.BACKWARD, only_on_cpu=True),
    ),
}

LOWERING = Lowering(
    {
        **each(_PL, "MpDeviceLoader ParallelLoader", Flow.WRAPS_LOADER),
        **each(f"{_PL}.ParallelLoader ?", "per_device_loader", Flow.WRAPS_LOADER),
    },
    BAKED,
    HOST_OPS,
    _ADVICE,
    by_ops=frozenset(Baked),
)
