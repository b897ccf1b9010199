"""PyTorch and the libraries of networks built on it. An op that is not listed is a COMPUTE."""

from __future__ import annotations

import re
from enum import auto
from pathlib import Path

from xlalint.models import python
from xlalint.models.api import Api, Effect, Parameter, Sketch, Table, Trait, each, sketched
from xlalint.models.catalog import Catalog
from xlalint.models.enums import FastEnum
from xlalint.models.runtime import TensorLibrary


class TorchEffect(FastEnum):
    """What PyTorch's calls do. Each has its handler in `handlers/`."""

    FACTORY = auto()
    FROM_DATA = auto()
    COMPUTE = auto()
    VIEW = auto()
    MOVE = auto()
    READ_SHAPE = auto()  # an op whose output shape depends on the data
    NETWORK = auto()
    KERNEL = auto()  # a decorator that compiles its function into one op
    NETWORK_LIST = auto()
    WRAP_NETWORK = auto()
    TRAINING_MODE = auto()
    PARAMETERS = auto()
    REGISTER = auto()
    GENERATE = auto()  # runs a network many times, reading as it goes
    BACKWARD = auto()
    CUSTOM_OP = auto()  # runs the forward method of its class
    CLIP_GRADIENTS = auto()
    GRAD_MODE = auto()
    OPTIMIZER = auto()
    PARAMETER_GROUPS = auto()
    UPDATE_WEIGHTS = auto()
    OPTIMIZER_STEP = auto()  # calls its subject's step, then makes a barrier if asked
    STEP_HOOK = auto()  # runs with each step of its optimizer: before it, if `Api.value`
    SCALER = auto()
    SCALED_STEP = auto()
    HOOK = auto()  # runs with each forward pass: before it, if `Api.value`
    COMPILE_WITH_BACKEND = auto()  # `Api.value` lists the backends that launch on the device


HANDLERS = tuple(
    f"xlalint.runtimes.torch.handlers.{name}"
    for name in ("autograd", "compiler", "hooks", "networks", "optimizers", "placement", "tensors")
)

TENSOR = "torch.Tensor"
NETWORK = "torch.nn.Module"
OPTIMIZER = "torch.optim.Optimizer"
PARAMETERS_KEY = "params"
TRANSFORMS = Path(__file__).with_name("transforms.sketch")
DIMENSION_KEYWORDS = ("dim", "axis", "reduction")

LIBRARY = TensorLibrary(
    package="torch",
    tensor=TENSOR,
    network=NETWORK,
    optimizer=OPTIMIZER,
    makers={TorchEffect.NETWORK: NETWORK, TorchEffect.OPTIMIZER: OPTIMIZER},
    forward="forward",
    gradient="grad",
    weights=("weight", "bias"),
    device_keyword="device",
    placing_methods=("to", "cuda"),
    device_type="type",
    host_type="cpu",
    may_draw=re.compile(
        r"rand|dropout|bernoulli|normal_?$|uniform|multinomial|sample|distributions|exponential|"
        r"poisson|binomial|cauchy|geometric|gumbel|rrelu|attention|transformer|rnn|lstm|gru|"
        r"fractional|nn\.init|Module\.apply",
        re.IGNORECASE,
    ),
)

_OPS = f"torch {TENSOR}"
_FUNCTIONAL = "torch.nn.functional"

TENSORS: Table = {
    **each(
        f"torch {_FUNCTIONAL} torch.special torch.distributions torch.ops einops",
        "*",
        Api(TorchEffect.COMPUTE),
    ),
    "torch.linalg.*": Api(TorchEffect.COMPUTE, Trait.HEAVY),
    **each(
        _OPS,
        "add sub mul div pow exp log sqrt rsqrt abs neg square tanh sigmoid relu sin cos softmax "
        "log_softmax clamp clip masked_fill gather scatter scatter_add index_select index_copy "
        "index_add cumsum topk sort argsort tril triu roll flip repeat tile floor round sign "
        "dot outer lerp addcmul addcdiv copy fill zero ceil clamp_min clamp_max",
        Api(TorchEffect.COMPUTE),
    ),
    **each(
        f"{_OPS} {_FUNCTIONAL}",
        "matmul mm bmm addmm baddbmm einsum tensordot linear conv1d conv2d conv3d conv_transpose2d "
        "scaled_dot_product_attention",
        Api(TorchEffect.COMPUTE, Trait.HEAVY),
    ),
    **each(
        _OPS,
        "eq ne lt le gt ge isnan isinf isfinite isclose logical_and logical_or logical_not "
        "logical_xor",
        Api(TorchEffect.COMPUTE, Trait.BOOLEAN),
    ),
    **each(_OPS, "any all", Api(TorchEffect.COMPUTE, Trait.BOOLEAN | Trait.REDUCES)),
    **each(
        _OPS,
        "sum mean max min argmax argmin norm std var prod count_nonzero",
        Api(TorchEffect.COMPUTE, Trait.REDUCES),
    ),
    **each(
        _FUNCTIONAL,
        "cross_entropy nll_loss mse_loss l1_loss smooth_l1_loss kl_div binary_cross_entropy "
        "binary_cross_entropy_with_logits",
        Api(TorchEffect.COMPUTE, Trait.REDUCES | Trait.LOSS),
    ),
    **each(
        _OPS, "bernoulli normal normal_ uniform uniform_", Api(TorchEffect.COMPUTE, Trait.RANDOM)
    ),
    **each(
        _OPS,
        "view view_as reshape reshape_as flatten unflatten squeeze unsqueeze permute transpose t "
        "expand expand_as broadcast_to narrow select chunk split unbind clone",
        Api(TorchEffect.VIEW),
    ),
    **each(
        TENSOR,
        "float double half bfloat16 long int short byte type type_as",
        Api(TorchEffect.VIEW, Trait.CASTS),
    ),
    **each(TENSOR, "T mT real imag", Api(TorchEffect.VIEW, Trait.ATTRIBUTE)),
    f"{TENSOR}.bool": Api(TorchEffect.VIEW, Trait.BOOLEAN),
    **each(_OPS, "detach detach_ contiguous requires_grad_ pin_memory", Api(Effect.SAME)),
    **each("torch.nn torch.autograd", "Parameter Buffer Variable", Api(Effect.SAME)),
    f"{TENSOR}.data": Api(Effect.SAME, Trait.ATTRIBUTE),
    **each(
        _OPS,
        "size dim ndimension numel nelement element_size stride is_floating_point is_complex "
        "is_contiguous is_coalesced is_pinned is_shared is_signed is_inference "
        "qscheme _nnz storage untyped_storage storage_offset data_ptr "
        "get_device retain_grad",
        Api(Effect.METADATA),
    ),
    f"{TENSOR}.register_hook": Api(Effect.KEEP),
    **each(
        TENSOR,
        "shape ndim dtype requires_grad grad_fn is_leaf layout names nbytes itemsize",
        Api(Effect.METADATA, Trait.ATTRIBUTE),
    ),
    **each(
        TENSOR,
        "is_cuda is_xla is_mps is_meta is_sparse is_quantized is_nested",
        Api(Effect.CONSTANT, Trait.ATTRIBUTE, value=False),
    ),
    f"{TENSOR}.device": Api(Effect.METADATA, Trait.ATTRIBUTE | Trait.GIVES_DEVICE),
    "torch.is_tensor": Api(Effect.IS_INSTANCE, value=TENSOR),
    **each(
        "torch",
        "zeros ones empty full eye arange linspace scalar_tensor",
        Api(TorchEffect.FACTORY),
    ),
    **each("torch", "rand randn randint", Api(TorchEffect.FACTORY, Trait.RANDOM)),
    "torch.randperm": Api(TorchEffect.FACTORY),
    **each(
        "torch", "zeros_like ones_like empty_like full_like", Api(TorchEffect.FACTORY, Trait.LIKE)
    ),
    **each(
        TENSOR, "new_zeros new_ones new_empty new_full new", Api(TorchEffect.FACTORY, Trait.LIKE)
    ),
    **each(
        "torch",
        "rand_like randn_like randint_like",
        Api(TorchEffect.FACTORY, Trait.LIKE | Trait.RANDOM),
    ),
    **each(
        "torch",
        "tensor as_tensor from_numpy Tensor FloatTensor LongTensor IntTensor",
        Api(TorchEffect.FROM_DATA),
    ),
    f"{TENSOR}.new_tensor": Api(TorchEffect.FROM_DATA, Trait.LIKE, subject=Parameter(1)),
    **each(f"{TENSOR} {NETWORK}", "to to_empty", Api(TorchEffect.MOVE)),
    **each(f"{TENSOR} {NETWORK}", "cpu cuda", Api(TorchEffect.MOVE, Trait.TO_HOST)),
    "torch.device": Api(Effect.NAMED_DEVICE),
    "torch.set_default_device": Api(Effect.DEFAULT_DEVICE),
    **each(f"{TENSOR} torch.autograd", "backward", Api(TorchEffect.BACKWARD)),
    "torch.autograd.Function.apply": Api(TorchEffect.CUSTOM_OP),
    "torch.autograd.grad": Api(TorchEffect.COMPUTE, Trait.HEAVY),
    **each("torch", "no_grad inference_mode", Api(TorchEffect.GRAD_MODE, value=False)),
    "torch.enable_grad": Api(TorchEffect.GRAD_MODE, value=True),
    "torch.set_grad_enabled": Api(TorchEffect.GRAD_MODE, switch=Parameter(0, "mode")),
    "torch.compile": Api(TorchEffect.COMPILE_WITH_BACKEND, switch=Parameter(None, "backend")),
    "torch._dynamo.optimize": Api(Effect.OPAQUE),
}

READS: Table = {
    **each(TENSOR, "item __float__ __int__", Api(Effect.READ_SCALAR)),
    **each(_OPS, "allclose equal is_nonzero", Api(Effect.READ_SCALAR)),
    **each(TENSOR, "tolist numpy", Api(Effect.READ_COPY)),
    **each(
        _OPS,
        "nonzero argwhere masked_select unique unique_consecutive bincount",
        Api(TorchEffect.READ_SHAPE, switch=Parameter(None)),
    ),
    # With the switch given, the shape is known and these are plain ops.
    "torch.where": Api(TorchEffect.READ_SHAPE, switch=Parameter(1, "input")),
    f"{_FUNCTIONAL}.one_hot": Api(TorchEffect.READ_SHAPE, switch=Parameter(1, "num_classes")),
    **each(
        _OPS,
        "repeat_interleave",
        Api(TorchEffect.READ_SHAPE, subject=Parameter(1, "repeats")),
    ),
    # These fall back to the host, at least on XLA's CPU device.
    **each(
        _OPS, "inverse isin median multinomial logspace", Api(TorchEffect.COMPUTE, Trait.MAY_READ)
    ),
    "torch.fft.*": Api(TorchEffect.COMPUTE, Trait.HEAVY | Trait.MAY_READ),
    **each("torch.testing numpy.testing", "*", Api(Effect.SAVE)),
    **each("torch safetensors.torch", "save save_file", Api(Effect.SAVE)),
    "torchvision.utils.save_image": Api(Effect.READ_COPY),
}

_STATELESS_LAYERS = """
    Linear Bilinear Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d Embedding
    RNN LSTM GRU RNNCell LSTMCell GRUCell MultiheadAttention Transformer TransformerEncoder
    TransformerDecoder TransformerEncoderLayer TransformerDecoderLayer
"""
_LOSSES = "CrossEntropyLoss NLLLoss MSELoss L1Loss SmoothL1Loss BCELoss BCEWithLogitsLoss KLDivLoss"

NETWORKS: Table = {
    "torch.nn.*": Api(TorchEffect.NETWORK),
    **each("torch.nn", _STATELESS_LAYERS, Api(TorchEffect.NETWORK, Trait.HEAVY)),
    **each("torch.nn", _LOSSES, Api(TorchEffect.NETWORK, Trait.REDUCES)),
    **each(
        "torch.nn",
        "BatchNorm1d BatchNorm2d BatchNorm3d SyncBatchNorm",
        Api(TorchEffect.NETWORK, Trait.STATEFUL),
    ),
    "torch.nn.EmbeddingBag": Api(TorchEffect.NETWORK, Trait.HEAVY | Trait.MAY_READ),
    "torch.nn.Sequential": Api(TorchEffect.NETWORK, Trait.OF_LAYERS),
    **each("torch.nn", "ModuleList ModuleDict ParameterList", Api(TorchEffect.NETWORK_LIST)),
    **each("torchvision.models", "*", Api(TorchEffect.NETWORK, Trait.HEAVY | Trait.STATEFUL)),
    "timm.create_model": Api(TorchEffect.NETWORK, Trait.HEAVY | Trait.STATEFUL),
    **each(
        "torch.nn torch.nn.parallel",
        "DataParallel DistributedDataParallel",
        Api(TorchEffect.WRAP_NETWORK),
    ),
    **each("nki neuronxcc.nki triton", "jit", Api(TorchEffect.KERNEL)),
    **each("nki.language nki.isa neuronxcc.nki.language neuronxcc.nki.isa", "*", Api(Effect.KEEP)),
    # Its kernels write into their arguments.
    "torch_neuronx.nki_jit": Api(TorchEffect.KERNEL, Trait.STATEFUL),
    "peft.get_peft_model": Api(TorchEffect.WRAP_NETWORK),
    f"{NETWORK}.train": Api(TorchEffect.TRAINING_MODE, switch=Parameter(1, "mode"), value=True),
    f"{NETWORK}.eval": Api(TorchEffect.TRAINING_MODE, value=False),
    **each(NETWORK, "parameters buffers", Api(TorchEffect.PARAMETERS)),
    **each(NETWORK, "named_parameters named_buffers", Api(TorchEffect.PARAMETERS, Trait.NAMED)),
    f"{NETWORK}.state_dict": Api(TorchEffect.PARAMETERS, Trait.AS_DICT),
    **each(NETWORK, "children modules", Api(Effect.CHILDREN)),
    **each(NETWORK, "named_children named_modules", Api(Effect.CHILDREN, Trait.NAMED)),
    **each(NETWORK, "register_buffer register_parameter add_module", Api(TorchEffect.REGISTER)),
    **each(NETWORK, "float half bfloat16 double requires_grad_ apply", Api(Effect.SAME)),
    **each(NETWORK, "__init__ tie_weights", Api(Effect.METADATA)),
    **each(
        f"{NETWORK} {OPTIMIZER} ?optimizer",
        "zero_grad",
        Api(Effect.METADATA, Trait.MAY_TRACE, switch=Parameter(1, "set_to_none"), value=True),
    ),
    f"{NETWORK}.load_state_dict": Api(Effect.METADATA, Trait.MAY_TRACE),
    f"{NETWORK}.register_forward_pre_hook": Api(
        TorchEffect.HOOK, subject=Parameter(1, "hook"), value=True
    ),
    f"{NETWORK}.register_forward_hook": Api(TorchEffect.HOOK, subject=Parameter(1, "hook")),
    f"{NETWORK}.device": Api(Effect.METADATA, Trait.ATTRIBUTE | Trait.GIVES_DEVICE),
    **each(NETWORK, "config training dtype", Api(Effect.METADATA, Trait.ATTRIBUTE)),
    f"{NETWORK}.generate": Api(TorchEffect.GENERATE),
    f"{NETWORK}.save_pretrained": Api(Effect.OPAQUE, Trait.ONLY_ARGUMENTS),
    "torch.nn.init.*": Api(Effect.METADATA, Trait.MAY_TRACE),
    "?.clip_grad_norm_": Api(TorchEffect.CLIP_GRADIENTS),
    **each("torch.utils._pytree", "tree_map tree_map_only", Api(Effect.MAP_LEAVES)),
    "torch.nn.utils.*": Api(TorchEffect.COMPUTE),
    **each(
        "torch.nn.utils torch.nn.utils.parametrizations",
        "weight_norm spectral_norm",
        Api(TorchEffect.WRAP_NETWORK, Trait.MAY_TRACE),
    ),
    **each(
        "torch.nn.utils",
        "clip_grad_norm_ clip_grad_value_",
        Api(TorchEffect.CLIP_GRADIENTS, switch=Parameter(3, "error_if_nonfinite")),
    ),
    "torch.optim.*": Api(TorchEffect.OPTIMIZER),
    "torch.optim.LBFGS": Api(TorchEffect.OPTIMIZER, Trait.MAY_READ),
    "torch.distributed.optim.ZeroRedundancyOptimizer": Api(TorchEffect.OPTIMIZER),
    "torch.optim.lr_scheduler.*": Api(Effect.METADATA),
    **each(
        f"{OPTIMIZER} ?optimizer",
        "register_step_pre_hook",
        Api(TorchEffect.STEP_HOOK, subject=Parameter(1, "hook"), value=True),
    ),
    **each(
        f"{OPTIMIZER} ?optimizer",
        "register_step_post_hook",
        Api(TorchEffect.STEP_HOOK, subject=Parameter(1, "hook")),
    ),
    "torch.optim.optimizer.*": Api(Effect.KEEP),
    "torch.optim.optimizer.Optimizer": Api(TorchEffect.OPTIMIZER),
    **each(f"{OPTIMIZER} ?optimizer", "step", Api(TorchEffect.UPDATE_WEIGHTS)),
    **each(f"{OPTIMIZER} ?optimizer", "*", Api(Effect.DATA)),
    f"{OPTIMIZER}.load_state_dict": Api(Effect.METADATA, Trait.MAY_TRACE),
    f"{OPTIMIZER}.__init__": Api(TorchEffect.REGISTER, value=PARAMETERS_KEY),
    f"{OPTIMIZER}.param_groups": Api(TorchEffect.PARAMETER_GROUPS, Trait.ATTRIBUTE),
    f"{OPTIMIZER}.state": Api(Effect.METADATA, Trait.ATTRIBUTE | Trait.GIVES_ANYTHING),
    **each(
        "torch torch.amp",
        "GradScaler",
        Api(TorchEffect.SCALER, switch=Parameter(5, "enabled"), value=True),
    ),
    "torch.cuda.amp.GradScaler": Api(
        TorchEffect.SCALER, switch=Parameter(4, "enabled"), value=True
    ),
    "?scaler.scale": Api(Effect.SAME, subject=Parameter(1)),
    "?scaler.step": Api(TorchEffect.SCALED_STEP, subject=Parameter(1, "optimizer")),
    "?scaler.*": Api(Effect.METADATA, Trait.MAY_TRACE),
}

HOST: Table = {
    **each(
        "torch.cuda torch.backends torch.accelerator torch.mps torch.random torch.amp torch._C "
        "torch.utils.data torch.multiprocessing torch._dynamo torch.compiler torch.version "
        "torchvision torchaudio timm",
        "*",
        Api(Effect.HOST),
    ),
    **each(
        "torch",
        "manual_seed seed Generator Size finfo iinfo autocast set_printoptions set_num_threads "
        "promote_types "
        "set_default_dtype set_default_tensor_type get_default_dtype is_grad_enabled "
        "use_deterministic_algorithms set_float32_matmul_precision get_rng_state set_rng_state",
        Api(Effect.DATA),
    ),
    **each(
        "torch.cuda torch.mps torch.backends.mps torch.xpu",
        "is_available",
        Api(Effect.CONSTANT, value=False),
    ),
    **each(
        "torch.utils torch.jit torch.hub torch.export torch.func torch.fx torch.onnx",
        "*",
        Api(Effect.OPAQUE, Trait.ONLY_ARGUMENTS),
    ),
    "torch.distributed.*": Api(Effect.OPAQUE),
    "torch.load": Api(Effect.METADATA, Trait.GIVES_ANYTHING),
    "torch.distributed.get_rank": Api(Effect.RANK, Trait.TAKES_GROUP),
    **each("torch.distributed", "get_world_size is_initialized is_available", Api(Effect.DATA)),
    **each(
        "torch.distributed",
        "init_process_group destroy_process_group new_group get_backend",
        Api(Effect.DATA),
    ),
    # Each writes into its first argument.
    **each(
        "torch.distributed",
        "all_reduce all_gather all_gather_into_tensor _all_gather_base all_to_all "
        "all_to_all_single broadcast reduce_scatter reduce_scatter_tensor _reduce_scatter_base",
        Api(TorchEffect.COMPUTE, Trait.IN_PLACE | Trait.COLLECTIVE),
    ),
    **each(
        "torch.distributed", "barrier reduce gather scatter", Api(Effect.OPAQUE, Trait.COLLECTIVE)
    ),
    **each(
        "torch.distributed",
        "broadcast_object_list all_gather_object",
        Api(Effect.OPAQUE, Trait.COLLECTIVE | Trait.IN_PLACE),
    ),
    "torch.utils.data.DataLoader": Api(Effect.HOST_LOADER),
    **each("torch.profiler torch.autograd.profiler", "*", Api(Effect.PROFILER_SPAN)),
}

TABLE: Table = {**TENSORS, **READS, **NETWORKS, **HOST}

CATALOG = Catalog(
    TABLE,
    {
        "torch.utils.benchmark.Timer": Sketch(python.TIMEIT, "BenchmarkTimer"),
        **sketched(python.LAUNCHERS, "torch.multiprocessing", "spawn"),
        **sketched(TRANSFORMS, "torch.utils.checkpoint", "checkpoint checkpoint_sequential"),
        **sketched(TRANSFORMS, "torch.func", "functional_call vmap grad grad_and_value"),
        **sketched(TRANSFORMS, "torch", "vmap"),
    },
    [(LIBRARY.package, r"(get|set|is)_\w+", Api(Effect.DATA))],
    always_modelled=frozenset({LIBRARY.package}),
)
