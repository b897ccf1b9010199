"""Trees of tensors: containers, records and networks, which some libraries take as one value."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator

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
    seen: set[Value] = set()
    return [leaf for tree in trees for leaf in _leaves(m, tree, seen)]


def tensors(m: Machine, trees: Iterable[Value]) -> list[Tensor]:
    return device_tensors(*leaves(m, trees))


def inputs(m: Machine, trees: Iterable[Value]) -> list[Tensor]:
    """Their tensors, for an op that runs on the device wherever they came from."""
    return [dataclasses.replace(one, from_unknown=False) for one in tensors(m, trees)]


def _leaves(m: Machine, tree: Value, seen: set[Value]) -> Iterator[Value]:
    if tree in seen:
        return
    seen.add(tree)
    if isinstance(tree, (Tensor, Unknown)):
        yield getattr(tree, "refined_to", None) or tree
    if network := tree if isinstance(tree, Network) else getattr(tree, "network", None):
        yield device.weights_of(m, network)
    if isinstance(tree, (Sequence, Mapping, Network)) or (
        isinstance(tree, Instance) and _may_be_tree(tree)
    ):
        for part in tree.parts():
            yield from _leaves(m, part, seen)


def _may_be_tree(instance: Instance) -> bool:
    """An object of a plain class is a leaf, unless the class is registered with the library."""
    cls = instance.cls
    return bool(cls.bases) or cls.is_record or "register" in cls.scope.file.source.text
