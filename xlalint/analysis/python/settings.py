"""Settings that choose the device.

`cfg.device = "cuda"` in a file that also uses XLA is a default, and the run that matters here
overrides it. A plain variable or argument is taken at its word.
"""

from __future__ import annotations

import libcst as cst

from xlalint.analysis.machine import Machine
from xlalint.analysis.python.syntax import last_name
from xlalint.analysis.state.values import Constant, Unknown, Value
from xlalint.models import vocabulary


def setting(m: Machine, node: cst.Attribute | cst.Subscript, value: Value) -> Value:
    """The value of an attribute or entry, unless it is a default that turns XLA off."""
    if (
        type(value) is not Constant
        or (m.xla_events and value not in m.overridden)
        or m.frame.user_site
    ):
        return value
    if value.value is False:
        is_default = bool(vocabulary.XLA_FLAG.fullmatch(last_name(node)))
    else:
        is_default = bool(
            isinstance(value.value, str)
            and vocabulary.OTHER_DEVICE_NAME.fullmatch(value.value)
            and vocabulary.DEVICE_SETTING.fullmatch(last_name(node))
        )
    if not is_default:
        return value
    return m.overridden.setdefault(value, {}).setdefault(
        last_name(node), Unknown(last_name(node), is_data=True)
    )
