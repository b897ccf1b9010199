"""Hold the verifier's environment variables, which many programs set for themselves."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

from .protocol import Plan

_NEURON_CACHE, _NEURON_FLAGS = "NEURON_COMPILE_CACHE_URL", "NEURON_CC_FLAGS"
NEURON_CACHE_FLAG = re.compile(r"""--cache[_-]dir[= ]\s*("[^"]*"|'[^']*'|\S+)""")


def hold_environment(plan: Plan) -> None:
    kind = type(os.environ)
    assign = kind.__setitem__

    def assign_unless_held(environment: Any, name: Any, value: Any) -> None:
        if name == _NEURON_FLAGS and _NEURON_CACHE in plan.held and isinstance(value, str):
            value = NEURON_CACHE_FLAG.sub("", value)  # the flag would override the variable
        assign(environment, name, plan.held.get(name, value))
        if name in plan.cache_variables and value:
            folder = os.path.abspath(os.path.expanduser(value))  # noqa: PTH100, PTH111
            with Path(plan.assignments).open("a", encoding="utf-8") as file:
                file.write(json.dumps([name, folder]) + "\n")

    kind.__setitem__ = assign_unless_held  # type: ignore[method-assign]
    # A shell script, or the program that started this one, may have set them too.
    for name in (*plan.held, _NEURON_FLAGS, *plan.cache_variables):
        if name in plan.held or name in os.environ:
            os.environ[name] = os.environ.get(name, "")
