"""Trees of tensors: containers, records and networks, which some libraries take as one value."""

from __future__ import annotations

from collections.abc import Iterable

from xlalint.analysis import device
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.values import (
    Instance,
    Mapping,
    Network,
    Sequence,
    Tensor,
    Unknown,
    Value,
    device_tensors,
)


def leaves(m: Machine, trees: Iterable[Value]) -> list[Value]:
    """The tensors in them, and the unknowns that may be tensors."""
    found: list[Value] = []
    waiting, seen = list(trees)[::-1], set()
    while waiting:
        if (tree := waiting.pop()) in seen:
            continue
        seen.add(tree)
        if isinstance(tree, (Tensor, Unknown)):
            found.append(getattr(tree, "refined_to", None) or tree)
        elif isinstance(tree, (Sequence, Mapping, Network)) or _is_tree_of_attributes(tree):
            waiting += list(tree.parts())[::-1]
        if network := tree if type(tree) is Network else getattr(tree, "network", None):
            found.append(device.weights_of(m, network))
    return found


def tensors(m: Machine, trees: Iterable[Value]) -> list[Tensor]:
    return device_tensors(*leaves(m, trees))


def inputs(m: Machine, trees: Iterable[Value]) -> list[Tensor]:
    """Their tensors, for an op that runs on the device wherever they came from."""
    copies = [one.copy() for one in tensors(m, trees)]
    for one in copies:
        one.from_unknown = False
    return copies


def _is_tree_of_attributes(value: Value) -> bool:
    """An object of a plain class is a leaf, unless the class is registered with the library."""
    if type(value) is not Instance:
        return False
    cls = value.cls
    return bool(cls.bases) or cls.is_record or "register" in cls.scope.file.source.text
