"""Frameworks. Calls with one effect are in the table; those that drive a loop are sketches.

A sketch is a few lines of Python in `sketches/` that do to the device what the library does. The
analysis walks it like the user's code, and nothing ever runs it.
"""

from __future__ import annotations

from xlalint.models.api import Api, Effect, Parameter, Table, Trait, each

_LIGHTNING = ("lightning", "lightning.pytorch", "pytorch_lightning")
_FABRIC = ("lightning", "lightning.fabric", "lightning_fabric")


def _sketched(
    sketch: str, packages: str | tuple[str, ...], names: str
) -> dict[str, tuple[str, str]]:
    return {
        f"{package}.{name}": (sketch, name)
        for package in ((packages,) if isinstance(packages, str) else packages)
        for name in names.split()
    }


def _within(packages: tuple[str, ...], modules: str) -> tuple[str, ...]:
    return tuple(f"{package}.{module}" for package in packages for module in modules.split())


# A library's dotted name -> the sketch file, and the name in it.
SKETCHES = {
    **_sketched("timeit", "timeit", "timeit repeat Timer"),
    "torch.utils.benchmark.Timer": ("timeit", "BenchmarkTimer"),
    **_sketched("contextlib", "contextlib", "ContextDecorator"),
    **_sketched("launchers", ("torch_xla", "torch_xla.torch_xla"), "launch"),
    **_sketched("launchers", "torch_xla.distributed.xla_multiprocessing", "spawn"),
    **_sketched("launchers", "torch.multiprocessing", "spawn"),
    **_sketched("launchers", "accelerate", "notebook_launcher"),
    **_sketched("launchers", "absl.app", "run"),
    **_sketched("launchers", "torch.utils.checkpoint", "checkpoint"),
    **_sketched("torch_xla", "torch_xla.utils.utils", "timed TimedScope"),
    **_sketched("torch_xla", "torch_xla.distributed.data_parallel", "DataParallel"),
    **_sketched("accelerate", ("accelerate", "accelerate.accelerator"), "Accelerator"),
    **_sketched("accelerate", ("accelerate", "accelerate.state"), "PartialState"),
    "accelerate.state.AcceleratorState": ("accelerate", "PartialState"),
    **_sketched("accelerate", "accelerate.utils", "gather reduce wait_for_everyone"),
    **_sketched("accelerate", "accelerate", "skip_first_batches"),
    **_sketched("lightning", _LIGHTNING, "Trainer LightningModule Callback"),
    **_sketched("lightning", _within(_LIGHTNING, "callbacks callbacks.callback"), "Callback"),
    **_sketched("lightning", _within(_LIGHTNING, "trainer trainer.trainer"), "Trainer"),
    **_sketched(
        "lightning", _within(_LIGHTNING, "core core.module core.lightning"), "LightningModule"
    ),
    **_sketched("fabric", (*_FABRIC, *_within(_FABRIC, "fabric")), "Fabric"),
    **_sketched("transformers", "transformers", "Trainer TrainerCallback TrainingArguments"),
    **_sketched("transformers", "transformers.trainer", "Trainer"),
    **_sketched("transformers", "transformers.trainer_callback", "TrainerCallback"),
    **_sketched("transformers", "transformers.training_args", "TrainingArguments"),
    "transformers.Seq2SeqTrainer": ("transformers", "Trainer"),
    "transformers.Seq2SeqTrainingArguments": ("transformers", "TrainingArguments"),
    **_sketched("ignite", "ignite.distributed", "device auto_model auto_optim auto_dataloader"),
    **_sketched("ignite", "ignite.distributed", "barrier Parallel"),
    **_sketched("ignite", ("ignite.engine", "ignite.engine.engine"), "Engine"),
    **_sketched("ignite", ("ignite.handlers", "ignite.handlers.timing"), "Timer"),
}

# Names that libraries make by the hundred: (package, pattern of the rest, sketch or model).
SKETCH_PATTERNS = (("diffusers", r"(.*\.)?(Auto)?\w*Pipeline\w*", ("diffusers", "Pipeline")),)
PATTERNS = (
    (
        "transformers",
        r"(.*\.)?\w*(Model|For[A-Z])\w*(\.from_pretrained|\.from_config)?",
        Api(Effect.NETWORK, Trait.HEAVY),
    ),
    (
        "transformers",
        r"(.*\.)?(\w*(Tokenizer|Config|Processor|Collator|Parser)\w*(\.\w+)?|get_\w*schedule\w*)",
        Api(Effect.DATA),
    ),
    (
        "diffusers",
        r"(.*\.)?(\w*Model|Autoencoder\w*)(\.from_pretrained|\.from_config)?",
        Api(Effect.NETWORK, Trait.HEAVY),
    ),
    ("diffusers", r"(.*\.)?\w*Scheduler(\.\w+)?", Api(Effect.MAKE, value="diffusers.Scheduler")),
)

_STRATEGIES = " ".join(f"{name}.strategies" for name in (*_LIGHTNING, *_FABRIC))

TABLE: Table = {
    **each(
        "transformers transformers.utils diffusers.utils diffusers.utils.import_utils "
        "transformers.utils.import_utils accelerate.utils",
        "is_torch_xla_available is_torch_tpu_available",
        Api(Effect.CONSTANT, value=True),
    ),
    **each("transformers accelerate.utils", "set_seed", Api(Effect.DATA)),
    **each(" ".join((*_LIGHTNING, *_FABRIC)), "seed_everything", Api(Effect.DATA)),
    **each(
        _STRATEGIES,
        "XLAStrategy XLAFSDPStrategy SingleDeviceXLAStrategy",
        Api(Effect.CONSTANT, value="xla"),
    ),
    **each("transformers", "AdamW Adafactor", Api(Effect.OPTIMIZER)),
    **each(
        "accelerate.logging transformers.logging transformers.utils.logging",
        "get_logger",
        Api(Effect.MAKE, value="?logger"),
    ),
    **each("diffusers.Scheduler", "step add_noise scale_model_input", Api(Effect.COMPUTE)),
    "diffusers.Scheduler.*": Api(Effect.METADATA),
    "diffusers.optimization.get_scheduler": Api(Effect.DATA),
    **each("ignite.distributed", "get_rank get_local_rank", Api(Effect.RANK)),
    **each("ignite.distributed", "get_world_size backend", Api(Effect.DATA)),
    # What a user can say of a function in the settings.
    "declared.barrier": Api(Effect.BARRIER),
    "declared.wait": Api(Effect.WAIT),
    "declared.barrier_and_wait": Api(Effect.RENDEZVOUS),
    "declared.read": Api(Effect.READ_SCALAR),
    "declared.device": Api(Effect.DEVICE),
    # What sketches are written in, beside torch and torch_xla.
    "sketch.uses_device": Api(Effect.USES_DEVICE),
    "sketch.repeat": Api(Effect.REPEAT),
    "sketch.defines": Api(Effect.DEFINES),
    "sketch.anything": Api(Effect.METADATA, Trait.GIVES_ANYTHING),
    "sketch.number": Api(Effect.DATA),
    "sketch.rank": Api(Effect.RANK),
    "sketch.may_do_anything": Api(Effect.OPAQUE),
    "sketch.run": Api(Effect.RUN),
    "sketch.keep": Api(Effect.KEEP),
    "sketch.is_device": Api(Effect.IS_DEVICE),
    "sketch.prepared": Api(Effect.PREPARED),
    "sketch.batches": Api(Effect.HOST_LOADER, Trait.TO_DEVICE),
    "sketch.best_of": Api(Effect.NUMBER, Trait.ROBUST),
    "sketch.tensor": Api(Effect.UPLOAD, subject=Parameter(None)),
}

# A sketched base class with this method says how its framework drives a subclass.
DRIVER = "_drive_"
# Sketches and calls of torch_xla that hand out XLA tensors, beside those that the effects show.
GIVE_DEVICE = frozenset({"DataParallel", "send_cpu_data_to_device"})
