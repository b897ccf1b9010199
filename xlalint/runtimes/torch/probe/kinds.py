"""What torch's functions do, by name, and what its frames stand for."""

from __future__ import annotations

import re

# A tensor's own methods that read it. Each is hooked, so it is seen even when ops are not watched.
READ_METHODS = {
    **dict.fromkeys(("__repr__", "__format__"), "show"),
    **dict.fromkeys(("item", "__float__", "__int__", "__index__"), "scalar"),
    **dict.fromkeys(("cpu", "tolist", "numpy"), "copy"),
    "__bool__": "test",
}

_NAMES = {
    "inert": """
        __get__ __set__ __delete__ __len__ __hash__ size dim ndimension numel nelement stride
        is_floating_point is_complex is_contiguous element_size data_ptr untyped_storage device
        requires_grad_ register_hook retain_grad _set_grad_enabled _has_compatible_shallow_copy_type
        _parse_to _record_function_enter_new _record_function_exit
    """,
    "heavy": """
        matmul __matmul__ __rmatmul__ mm bmm addmm baddbmm einsum tensordot linear bilinear conv1d
        conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d embedding lstm gru
        scaled_dot_product_attention multi_head_attention_forward backward grad
    """,
    "factory": """
        rand randn randint randperm zeros ones full empty eye arange linspace rand_like randn_like
        zeros_like ones_like full_like empty_like new_zeros new_ones new_full new_empty
    """,
    "view": """
        detach view view_as reshape flatten squeeze unsqueeze transpose t permute expand expand_as
        contiguous __getitem__ __iter__ unbind split chunk clone float half bfloat16 long type_as
    """,
    "copy": "to tensor as_tensor",
    "pick": "argmax multinomial",
}
OP_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}

# Ops that read their inputs, for a number or to learn a shape.
SCALAR_READS = frozenset({"_local_scalar_dense", "equal"})
SHAPE_READS = re.compile(r"nonzero|masked_select|_?unique|bincount|repeat_interleave")

# The first that matches "path:function" holds.
FRAME_ROLES = tuple(
    (role, re.compile(pattern))
    for role, pattern in (
        ("checkpoint", r"/torch/(serialization.py|utils/serialization.py|testing/)"),
        ("checkpoint", r"/(safetensors/torch.py|torch/distributed/checkpoint/)"),
        ("compiler", r"/torch/_dynamo/"),
        ("plumbing", r"/torch/(_tensor|_tensor_str|_ops|overrides|functional|_jit_internal).py:"),
        ("plumbing", r"/torch/(nn/(functional|modules/(module|container))|optim/optimizer).py:"),
        ("plumbing", r"/torch/(autograd|_functorch|fx|utils/_\w+)\b"),
        ("plumbing", r"/torch/optim/lr_scheduler.py:wrapper"),
        ("framework", r"-packages/torch/"),
    )
)
