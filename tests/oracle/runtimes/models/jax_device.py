"""Make a call while JAX's device is held up.

The samples come out of a computation that spins until the host changes a flag in shared memory. So
a call that returns before then has not waited, however slow the machine is.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator

import equinox
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen, nnx
from flax.training.train_state import TrainState

from tests.oracle.runtimes.models.outcome import Outcome

# When the device is let go. A right model is right however these compare with the machine's speed,
# but for a stall as long as the second.
_SOON, _LATE = 0.05, 5
_ALIGNMENT = 64

jax.config.update("jax_disable_most_optimizations", True)  # it compiles hundreds of ops

HOST = np.eye(4, dtype=np.float32) + 0.1
# The CPU device uses host memory in place if it is aligned.
_memory = np.zeros(2 * _ALIGNMENT, np.uint8)
_FLAG = _memory[-_memory.ctypes.data % _ALIGNMENT :][:_ALIGNMENT]
_SHARED_FLAG = jax.device_put(_FLAG)
assert _SHARED_FLAG.unsafe_buffer_pointer() == _FLAG.ctypes.data, "the flag was copied"
_BALLAST = jnp.ones((64, 64))  # a tiny computation would run inline


@jax.jit
def _held(flag, ballast, values):
    stop = jax.lax.while_loop(lambda i: flag[i] == 0, lambda i: (i + 1) % _ALIGNMENT, 0)
    is_open = stop + (ballast @ ballast).sum() > 0
    return jax.tree.map(lambda value: jnp.where(is_open, value, value * 0), values)


@functools.cache
def _ready() -> dict[str, object]:
    key, dense, network = jax.random.key(0), linen.Dense(4), nnx.Linear(4, 4, rngs=nnx.Rngs(0))
    params, optimizer = dense.init(key, HOST), optax.sgd(0.1)
    return {
        **{"jax": jax, "xp": jnp, "np": np, "nnx": nnx, "equinox": equinox, "host": HOST},
        **{"key": key, "dense": dense, "params": params, "network": network},
        **{"optimizer": optimizer, "ready": jnp.asarray(HOST).block_until_ready()},
        "state": TrainState.create(apply_fn=dense.apply, params=params, tx=optimizer),
    }


@contextlib.contextmanager
def _holding(seconds: float) -> Iterator[dict[str, object]]:
    values = {"x": HOST, "vector": HOST[0], "scalar": HOST[0, 0], "index": np.arange(4)}
    ready = _ready()
    _FLAG.fill(not seconds)
    release = threading.Timer(seconds, _FLAG.fill, [1])
    release.start()
    held = _held(_SHARED_FLAG, _BALLAST, values)
    try:
        yield ready | held
    finally:
        release.cancel()
        release.join()
        _FLAG.fill(1)
        jax.block_until_ready(held)


def samples() -> dict[str, object]:
    with _holding(0) as names:
        return names


def observe(call: Callable[[dict], object], should_wait: bool) -> Outcome:
    # The first call compiles, which takes long enough to pass for a wait.
    jax.block_until_ready(call(samples()))
    with _holding(_SOON if should_wait else _LATE) as names:
        result = call(names)
        arrays = [leaf for leaf in jax.tree.leaves(result) if isinstance(leaf, jax.Array)]
        keys = [one for one in arrays if jnp.issubdtype(one.dtype, jax.dtypes.prng_key)]
        plain = [one for one in arrays if not any(one is key for key in keys)]
        outstanding = sum(not one.is_ready() for one in [*plain, *map(jax.random.key_data, keys)])
        return Outcome(result, names["x"].is_ready(), len(arrays), outstanding)


@contextlib.contextmanager
def counting_compiles(traces: list) -> Iterator[list]:
    compiles = []

    def listen(event: str, *args, **kwargs) -> None:
        if event.endswith("backend_compile_duration"):
            compiles.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield compiles
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
