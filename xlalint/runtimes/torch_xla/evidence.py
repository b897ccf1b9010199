"""What text must hold before an XLA tensor or a barrier can start there."""

from __future__ import annotations

import functools
import re
from enum import Enum

from xlalint.models.api import Effect
from xlalint.models.runtime import Evidence, importing
from xlalint.runtimes.torch.table import TorchEffect
from xlalint.runtimes.torch_xla.table import PACKAGE, TABLE, XlaEffect
from xlalint.source.lexical import STRING_OR_COMMENT

_NAMED = re.compile(r"""["']xla(?:["':]|_fsdp)|XLA\w*Strategy""")
_LOADER = re.compile(r"((Device|Parallel)Loader|per_device_loader|\.prepare|setup_dataloaders)\(")
_OTHER = r"(?:cuda|mps|xpu|npu|meta)"
_OWN_CALLS = frozenset(
    {"mark_step", "sync", "optimizer_step", "wait_device_ops", "add_step_closure"}
    | {"master_print", "mesh_reduce", "rendezvous"}
)
_imports_jax = importing("jax", "flax")
_imports_torch = importing("torch", "lightning", "pytorch_lightning")


def _calls_with(*effects: Enum) -> frozenset[str]:
    names = (name for name, api in TABLE.items() if api.effect in effects)
    return frozenset(name.rpartition(".")[2] for name in names)


@functools.lru_cache(256)
def _names_loader(text: str) -> bool:
    return bool(_LOADER.search(STRING_OR_COMMENT.sub("", text)))


def _names_device(text: str) -> bool:
    # In JAX's code the same words name a backend or a kernel.
    return _has_name_of_device(text) and (_imports_torch(text) or not _imports_jax(text))


def _has_name_of_device(text: str) -> bool:
    if ("xla" in text or "XLA" in text) and _NAMED.search(text):
        return True
    # Only Lightning turns this word into a device.
    return (("'tpu'" in text or '"tpu"' in text) and "accelerator" in text) or "tpu_cores=" in text


EVIDENCE = Evidence(
    package=PACKAGE,
    device_calls=(
        _calls_with(Effect.DEVICE, Effect.DEVICES, Effect.DEVICE_LOADER, TorchEffect.WRAP_NETWORK)
        | {"DataParallel", "send_cpu_data_to_device"}
    ),
    step_calls=_calls_with(Effect.BARRIER, XlaEffect.COMPILE) | _OWN_CALLS,
    own_calls=_OWN_CALLS,
    common_words=frozenset(
        {"device", "devices", "sync", "step", "compile", "wait", "barrier", "DataParallel"}
    ),
    frameworks=frozenset(
        {"Accelerator", "PartialState", "Trainer", "Seq2SeqTrainer", "TrainingArguments", "Fabric"}
        | {"LightningModule", "Callback", "TrainerCallback", "ignite", "idist"}
    ),
    barrier_names=re.compile(
        r"mark_step|wait_device_ops|rendezvous|mesh_reduce|unlazy|_xla_(sync|step)|StepTrace|"
        r"(?<![a-z])(sync|barrier)(?![a-z])|xla\.(step|compile)$|DeviceLoader|per_device_loader"
    ),
    aware_packages=re.compile(
        r"xla|(?<![a-z])tpu|neuron|trainium|^(accelerate|optimum|\w*lightning(?!_util)|ignite|fairseq|"
        r"deepspeed|composer|catalyst|fastai|trl|vllm|torchprime|torchtnt|keras|tt_torch|"
        r"diffusers\.\w*ipeline|transformers\.\w*rainer)",
        re.IGNORECASE,
    ),
    is_imported=functools.lru_cache(64)(importing(PACKAGE, f"{PACKAGE}_py")),
    names_device=_names_device,
    names_loader=_names_loader,
    comparisons=re.compile(
        r"""(?:[=!]=|\bin\b[^\n:=]{0,80}?|startswith\()\s*["']xla|["']xla["'] +(?:not +)?in\b"""
        rf"""|["']{_OTHER}["'],\s*["']xla|["']xla["'],\s*["']{_OTHER}"""
    ),
    installed_flag="XLA_AVAILABLE",
    is_assumed=lambda options: options.assume_xla,
)
