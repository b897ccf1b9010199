"""The lines that programs are made of.

`$p`, `$q` and `$r` stand for matrices, and `$y` for a result. `$f` is a function of one matrix, and
`$g` one of two. `i` counts the passes of a loop.
"""

from __future__ import annotations

from dataclasses import dataclass

Lines = tuple[str, ...]


@dataclass(frozen=True)
class Vocabulary:
    definitions: dict[str, str]  # each is written out if its name is used, in this order
    state: dict[str, str]  # the same, but these hold arrays and belong to the program's body
    settle: str  # waits for `$y`
    matrices: Lines
    unary: Lines
    binary: Lines
    products: Lines  # expressions that give a matrix
    other_work: Lines
    waits: Lines  # for `$y`, as a statement
    waiting: Lines  # the same, as an expression
    look_alikes: Lines  # of a wait
    step_bodies: Lines  # of loops that compile in each pass, and of their twins that do not
    training_steps: Lines
    step_endings: Lines
    transforms: Lines  # of a function `$f` that reads a clock


_IMPORTS = {
    "functools": "import functools",
    "contextlib": "import contextlib",
    "sys": "import sys",
    "time": "import time",
    "timeit": "import timeit",
    "np": "import numpy as np",
}
_TOOLS = {
    "flags": 'flags = [word == "on" for word in sys.argv[1:]]',
    "host": "host = np.full((64, 64), 0.01, dtype=np.float32)",
    "now": "def now():\n    return time.perf_counter()",
    "Stopwatch": """\
class Stopwatch:
    def start(self):
        self.began = time.perf_counter()
    def stop(self):
        print(time.perf_counter() - self.began)
    def __enter__(self):
        self.start()
    def __exit__(self, *error):
        self.stop()""",
    "timing": """\
@contextlib.contextmanager
def timing(label):
    began = time.time()
    yield
    print(f"{label}: {time.time() - began:.3f} s")""",
    "timed": """\
def timed(function):
    @functools.wraps(function)
    def wrapper(*args):
        began = time.perf_counter()
        result = function(*args)
        print(function.__name__, time.perf_counter() - began)
        return result
    return wrapper""",
    "fetch": "def fetch(array):\n    return array.sum().item()",
    "product": "def product(left, right):\n    return left @ right",
    "Solver": "class Solver:\n    def advance(self, x):\n        return x @ x",
    "solver": "solver = Solver()",
}
_STATE = {"results": "results = []"}
_PRODUCTS = ("$q @ $r", "$f($q)", "$f($q)", "$f($q)", "$g($q, $r)", "$g($q, $r)")
_OTHER_WORK = (
    "s = $q.sum()",
    "s = $f($q).mean()",
    "s = s * 2",
    "$p = $q + $r",
    "$p += 1",
    "$p = $q",
    "$p = $q.T",
    "$f($q)",
    "$q @ $r",
    "_ = $g($q, $r)",
    "results.append($f($q))",
    "$p, s = pair($q)",
    "value = host @ host",
)
_READS = (
    "value = np.asarray($y)",
    "value = np.array($y)",
    "value = float($y.sum())",
    "value = $y[0, 0].item()",
    "value = $y.tolist()",
    "value = fetch($y)",
    "value = 1 if $y.sum() > 0 else 0",
    "print($y)",
    'print(f"mean {$y.mean():.3f}")',
    "settle($y)",
)
_LOOK_ALIKES = ("print($y.shape)", "value = len($y)", "value = $y.dtype", "value = s.item()")
_STEP_BODIES = (
    "$p = $f($p)",
    "s = gram($q[: i + 1])",
    "s = gram($q[i : i + 4])",
    "s = gram($q[: 8 * (i % 2 + 1)])",
    "window = $q[: i + 2]\ns = gram(window)",
    "s = $q[: i + 1].sum()",
    "s = $q[i].sum()",
    "$p = scaled($p, i)",
    "$p = scaled($p, 3)",
    "$p = scaled($p, i % 2)",
    "$p = scaled($p, 1 + 2 * i)",
)

JAX = Vocabulary(
    definitions={
        **_IMPORTS,
        "jax": "import jax",
        "jnp": "import jax.numpy as jnp",
        "eqx": "import equinox as eqx",
        "optax": "import optax",
        "nnx": "from flax import nnx",
        **_TOOLS,
        "settle": "def settle(result):\n    jax.block_until_ready(result)",
        "layer": "def layer(x):\n    return jnp.tanh(x @ x)",
        "smooth": "@jax.jit\ndef smooth(x):\n    return jnp.sin(x @ x.T)",
        "forward": "forward = jax.jit(layer)",
        "blend": "@jax.jit\ndef blend(x, w):\n    return jax.nn.relu(x @ w)",
        "slope": "slope = jax.jit(jax.grad(lambda x: (x @ x).sum()))",
        "batched": "batched = jax.vmap(lambda row, w: row @ w, in_axes=(0, None))",
        "filtered": "@eqx.filter_jit\ndef filtered(x, k=2):\n    return x @ x * k",
        "pair": "@jax.jit\ndef pair(x):\n    return x @ x, x.sum()",
        "gram": "@jax.jit\ndef gram(rows):\n    return (rows @ rows.T).sum()",
        "scaled": """\
@functools.partial(jax.jit, static_argnums=1)
def scaled(x, k):
    return x @ x * k""",
        "damp": "def damp(x, rate):\n    return x @ x * rate",
        "damped": "damped = jax.jit(damp)",
        "named": 'named = jax.jit(damp, static_argnames=("rate",))',
        "sweep": "def sweep(_, x):\n    return x @ x",
        "loss_of": 'def loss_of(params, x):\n    return jnp.mean((x @ params["w"]) ** 2)',
        "descend": """\
@jax.jit
def descend(params, x):
    loss, grads = jax.value_and_grad(loss_of)(params, x)
    return jax.tree.map(lambda p, g: p - 0.1 * g, params, grads), loss""",
        "optimizer": "optimizer = optax.sgd(0.1, momentum=0.9)",
        "train_step": """\
@jax.jit
def train_step(params, opt_state, x):
    loss, grads = jax.value_and_grad(loss_of)(params, x)
    updates, opt_state = optimizer.update(grads, opt_state)
    return optax.apply_updates(params, updates), opt_state, loss""",
        "predict": "@nnx.jit\ndef predict(model, x):\n    return model(x)",
    },
    state={
        **_STATE,
        "s": "s = jnp.zeros(())",
        "cache": "cache = jnp.zeros((1, 64))",
        "params": 'params = {"w": jnp.eye(64)}',
        "opt_state": "opt_state = optimizer.init(params)",
        "model": "model = nnx.Linear(64, 64, rngs=nnx.Rngs(0))",
    },
    settle="jax.block_until_ready($y)",
    matrices=(
        "jnp.ones((64, 64))",
        "jnp.eye(64)",
        "jax.random.normal(jax.random.key(0), (64, 64))",
        "jax.device_put(host)",
        "jnp.asarray(host)",
    ),
    unary=("layer", "smooth", "smooth", "forward", "forward", "slope", "filtered"),
    binary=("product", "blend", "blend", "jnp.dot", "batched"),
    products=(
        *_PRODUCTS * 2,
        "jax.jit(layer)($q)",
        "scaled($q, 3)",
        "predict(model, $q)",
        "jax.lax.fori_loop(0, 3, sweep, $q)",
    ),
    other_work=(
        *_OTHER_WORK,
        "$p = $q.at[0].set(1.0)",
        "$p = jax.device_put(host)",
        "smooth.lower($q).compile()",
        "forward.lower($q)",
        "jax.eval_shape(smooth, $q)",
    ),
    waits=(
        *("$y.block_until_ready()", "jax.block_until_ready($y)") * 5,
        *_READS,
        "jax.block_until_ready([$y, $q])",
        'jax.block_until_ready({"out": $y})',
        "jax.tree.map(lambda leaf: leaf.block_until_ready(), ($y, $q))",
        "$y[0].block_until_ready()",
        "value = jax.device_get($y)",
        "(jax.device_put(0.0) + 0).block_until_ready()",
    ),
    waiting=("($y).block_until_ready()", "jax.block_until_ready($y)", "jax.device_get($y)"),
    look_alikes=(
        *_LOOK_ALIKES,
        "jax.effects_barrier()",
        "$y.block_until_ready",
        "$q.block_until_ready()",
        "jax.block_until_ready(results)",
        "jax.block_until_ready(one for one in [$y])",
        "jax.device_put(0.0).block_until_ready()",
        "value = np.mean($y)",
        "value = np.sum($y)",
        "value = jnp.asarray($y)",
        "value = $y.is_ready()",
        "$y.copy_to_host_async()",
    ),
    step_bodies=(
        *_STEP_BODIES,
        "s = gram(host[: i + 1])",
        "cache = jnp.concatenate([cache, $q[:1]])",
        "$p = damped($p, i)",
        "$p = named($p, rate=i)",
        "$p = named($p, rate=0.5)",
        "$p = filtered($p, i)",
        "$p = filtered($p, jnp.asarray(i))",
        "$p = jax.jit(layer)($p)",
        "$p = jax.jit(damp, static_argnums=1)($p, i)",
        "$p = jax.jit(lambda x: x @ x)($p)",
        "$p = jax.jit(functools.partial(damp, rate=0.5))($p)",
        "$p = jax.jit(jax.vmap(jnp.tanh))($p)",
        "$p = jax.jit(solver.advance)($p)",
        "$p = jax.vmap(smooth)($p[None])[0]",
        "$p = jax.grad(lambda x: (x @ x).sum())($p)",
        "$p = nnx.jit(layer)($p)",
        "$p = eqx.filter_jit(layer)($p)",
        "update = jax.jit(lambda x: layer(x))\n$p = update($p)",
        "update = jax.jit(layer)\n$p = update($p)",
        "@jax.jit\ndef update(x):\n    return x @ x\n$p = update($p)",
        "$p = jax.lax.fori_loop(0, 3, lambda _, x: x @ x, $p)",
        "$p = jax.lax.fori_loop(0, 3, sweep, $p)",
        "$p, _ = jax.lax.scan(lambda x, _: (x @ x, None), $p, length=3)",
    ),
    training_steps=(
        "params, s = descend(params, $q)",
        "params, s = descend(params, host)",
        "params, opt_state, s = train_step(params, opt_state, $q)",
    ),
    step_endings=(
        "s.block_until_ready()",
        "jax.block_until_ready(params)",
        "value = float(s)",
        "results.append(s)",
        "jax.effects_barrier()",
        "if i % 4 == 0:\n    print(s)",
    ),
    transforms=(
        "jax.jit($f)",
        "jax.jit($f)",
        "jax.checkpoint($f)",
        "eqx.filter_jit($f)",
        "jax.jit(lambda x: $f(x) + 1)",
        "jax.grad(lambda x: $f(x).sum())",
        "$f",
    ),
)

# No compiled function has two elementwise ops in a row, which g++ would take seconds to fuse.
MLX = Vocabulary(
    definitions={
        **_IMPORTS,
        "mx": "import mlx.core as mx",
        "nn": "import mlx.nn as nn",
        "optim": "import mlx.optimizers as optim",
        **_TOOLS,
        "settle": "def settle(result):\n    mx.eval(result)",
        "layer": "def layer(x):\n    return mx.tanh(x @ x)",
        "smooth": "@mx.compile\ndef smooth(x):\n    return mx.sin(x @ x.T)",
        "forward": "forward = mx.compile(layer)",
        "blend": "@mx.compile\ndef blend(x, w):\n    return mx.softmax(x @ w, axis=-1)",
        "slope": "slope = mx.grad(lambda x: (x @ x).sum())",
        "pair": "def pair(x):\n    return x @ x, x.sum()",
        "gram": "@mx.compile\ndef gram(rows):\n    return (rows @ rows.T).sum()",
        "loose": """\
@functools.partial(mx.compile, shapeless=True)
def loose(rows):
    return mx.tanh(rows)""",
        "scaled": "@mx.compile\ndef scaled(x, k):\n    return mx.addmm(x, x, x, alpha=k)",
        "Net": """\
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(64, 64)
    def __call__(self, x):
        return mx.tanh(self.layer(x))""",
        "loss_of": "def loss_of(model, x):\n    return mx.mean(mx.square(model(x)))",
    },
    state={
        **_STATE,
        "s": "s = mx.array(0.0)",
        "total": "total = mx.array(0.0)",
        "cache": "cache = mx.zeros((1, 64))",
        "model": "model = Net()",
        "encoder": "encoder = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64))",
        "optimizer": "optimizer = optim.SGD(learning_rate=0.1, momentum=0.9)",
        "loss_and_grads": "loss_and_grads = nn.value_and_grad(model, loss_of)",
    },
    settle="mx.eval($y)",
    matrices=(
        "mx.ones((64, 64))",
        "mx.random.normal((64, 64))",
        "mx.random.uniform(shape=(64, 64))",
        "mx.array(host)",
    ),
    unary=("layer", "layer", "smooth", "forward", "slope", "model", "encoder"),
    binary=("product", "blend", "mx.matmul"),
    products=(*_PRODUCTS, "mx.softmax($q @ $r.T)"),
    other_work=(*_OTHER_WORK, "$p = mx.array(host)", "$p = mx.random.normal((64, 64))"),
    waits=(
        *("mx.eval($y)",) * 10,
        *_READS,
        "mx.eval($y, $q)",
        "mx.eval([$y, s])",
        'mx.eval({"out": $y})',
        "mx.eval($y[0])",
        "mx.eval($y)\nmx.synchronize()",
        "mx.async_eval($y)\nmx.synchronize()",
        "mx.async_eval($y)\nmx.eval($y)",
    ),
    waiting=("mx.eval($y)", "mx.eval($y)", "np.array($y)"),
    look_alikes=(
        *_LOOK_ALIKES,
        *("mx.synchronize()", "mx.async_eval($y)") * 3,
        "mx.eval()",
        "mx.eval($q)",
        "mx.eval(results)",
        "mx.eval(one for one in [$y])",
        "mx.eval(model.parameters())",
        "model.eval()",
        "value = mx.array($y)",
        "mx.clear_cache()",
    ),
    step_bodies=(
        *_STEP_BODIES,
        "window = loose($q[: i + 1])\ns = window.sum()",
        "cache = mx.concatenate([cache, $q[:1]])",
        "cache = mx.concatenate([cache, $q[:1]])\ns = gram(cache)",
        "$p = mx.compile(layer)($p)",
        "$p = mx.compile(lambda x: x @ x)($p)",
        "$p = mx.compile(solver.advance)($p)",
        "update = mx.compile(layer)\n$p = update($p)",
        "@mx.compile\ndef update(x):\n    return x @ x\n$p = update($p)",
    ),
    training_steps=(
        "s, grads = loss_and_grads(model, $q)\noptimizer.update(model, grads)",
        "s, grads = loss_and_grads(model, mx.array(host))\noptimizer.update(model, grads)",
        "s, grads = loss_and_grads(model, $q)\noptimizer.update(model, grads)\ntotal += s",
    ),
    step_endings=(
        "mx.eval(model.parameters(), optimizer.state)",
        "mx.eval(model.parameters(), optimizer.state)",
        "mx.eval(model.parameters())",
        "mx.eval(model, s)",
        "mx.async_eval(model.parameters(), optimizer.state)",
        "value = s.item()",
        "results.append(s)",
        "mx.synchronize()",
        "if i % 4 == 0:\n    print(s)",
    ),
    transforms=(
        "mx.compile($f)",
        "mx.compile($f)",
        "mx.compile(lambda x: $f(x) @ x)",
        "$f",
    ),
)

VOCABULARIES = {"jax": JAX, "mlx": MLX}
