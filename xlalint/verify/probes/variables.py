"""Pin the verifier's environment variables, which many programs set for themselves."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

from .protocol import Plan


def pin_variables(plan: Plan) -> None:
    kind = type(os.environ)
    assign = kind.__setitem__

    def assign_unless_pinned(environment: Any, name: Any, value: Any) -> None:
        if name in plan.cut_out and isinstance(value, str):
            value = re.sub(plan.cut_out[name], "", value)
        assign(environment, name, plan.pinned.get(name, value))
        if name in plan.cache_variables and value:
            folder = os.path.abspath(os.path.expanduser(value))  # noqa: PTH100, PTH111
            with Path(plan.assignments).open("a", encoding="utf-8") as file:
                file.write(json.dumps([name, folder]) + "\n")

    kind.__setitem__ = assign_unless_pinned  # type: ignore[method-assign]
    # A shell script, or the program that started this one, may have set them too.
    for name in (*plan.pinned, *plan.cut_out, *plan.cache_variables):
        if name in plan.pinned or name in os.environ:
            os.environ[name] = os.environ.get(name, "")
