"""Keep a replay out of experiment trackers, where it would show as a run with false values."""

from __future__ import annotations

import functools
from typing import Any

from .hooks import ImportHooks
from .patching import map_argument

_MLFLOW = "MLFLOW_TRACKING_URI"


def tracker_variables(folder: str) -> dict[str, str]:
    """`folder` is for the trackers that cannot be turned off."""
    return {
        "WANDB_MODE": "disabled",
        "SWANLAB_MODE": "disabled",
        "NEPTUNE_MODE": "offline",
        "COMET_START_ONLINE": "0",
        "COMET_OFFLINE_DIRECTORY": f"{folder}/comet",
        "CLEARML_OFFLINE_MODE": "1",
        _MLFLOW: f"file://{folder}/mlflow",
        "MLFLOW_ALLOW_FILE_STORE": "true",
    }


def overrule_arguments(hooks: ImportHooks, pinned: dict[str, str]) -> None:
    """An argument in the program comes before a variable."""

    def in_wandb(tracker: Any) -> None:
        _force_keyword(tracker, "init", "mode", "disabled")

    def in_neptune(neptune: Any) -> None:
        _force_keyword(neptune, "init_run", "mode", "offline")

    def in_comet(comet: Any) -> None:
        _force_keyword(comet, "start", "online", False)
        _force_keyword(getattr(comet, "Experiment", None), "__init__", "disabled", True)

    def in_mlflow(mlflow: Any) -> None:
        map_argument(mlflow, "set_tracking_uri", 0, "uri", lambda _: pinned[_MLFLOW])
        client = getattr(mlflow, "MlflowClient", None)
        map_argument(client, "__init__", 1, "tracking_uri", lambda _: pinned[_MLFLOW])

    hooks.after("wandb", in_wandb)
    hooks.after("swanlab", in_wandb)
    hooks.after("neptune", in_neptune)
    hooks.after("comet_ml", in_comet)
    hooks.after("mlflow", in_mlflow)


def _force_keyword(owner: Any, name: str, keyword: str, value: object) -> None:
    if owner is None or (original := getattr(owner, name, None)) is None:
        return

    @functools.wraps(original)
    def forced(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **{**kwargs, keyword: value})

    setattr(owner, name, forced)
