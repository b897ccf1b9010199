"""Make a call on pending MLX arrays, and see what has left the graph.

The graph does not tell work in flight from finished work, and nothing else in MLX does.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optim
import numpy as np

from tests.oracle.runtimes.mlx_graph import arrays_in, pending_ops
from tests.oracle.runtimes.models.outcome import Outcome

HOST = np.eye(4, dtype=np.float32) + 0.1


def samples() -> dict[str, object]:
    ready, network, optimizer = mx.array(HOST), nn.Linear(4, 4), optim.SGD(0.1, momentum=0.9)
    x = ready @ ready
    network.weight = x
    optimizer.init(network.parameters())
    return {
        **{"mx": mx, "xp": mx, "nn": nn, "np": np, "host": HOST, "ready": ready, "x": x},
        **{"vector": x[0], "scalar": x.sum(), "index": x.argmax(0), "bystander": ready + 1},
        **{"key": mx.random.key(0), "network": network, "optimizer": optimizer},
    }


def observe(call: Callable[[dict], object], should_wait: bool) -> Outcome:
    names = samples()
    result = call(names)
    arrays = arrays_in(result)
    outstanding = sum(bool(pending_ops([array])) for array in arrays)
    finished, launched = (not pending_ops([names[name]]) for name in ("x", "bystander"))
    return Outcome(result, finished, len(arrays), outstanding, launched)


@contextlib.contextmanager
def counting_compiles(traces: list) -> Iterator[list]:
    """MLX has no counter, and compiles what it traces."""
    yield traces
