"""Programs on JAX, MLX and CUDA with their fixes. `+` marks a line that is added, `-` one that goes.

A case with no mark has no safe fix. `doubt` is then part of the reason that the finding gives.
"""

# ruff: noqa: E501
# fmt: off

import textwrap
from typing import NamedTuple

from tests.fix.test_edits import sides

STANDARD = "import contextlib, dataclasses, functools, sys, time, timeit\n"
HEADS = {
    "jax": "import jax\nimport jax.numpy as jnp\nf = jax.jit(lambda a: a @ a)\nx = jnp.eye(64)\njax.block_until_ready(f(x))\n",
    "mlx": "import mlx.core as mx\ndef f(a):\n    return a @ a\nx = mx.eye(64)\nmx.eval(f(x))\n",
    "cuda": 'import torch\ndevice = "cuda" if torch.cuda.is_available() else "cpu"\nx = torch.eye(64, device=device)\n(x @ x).cpu()\n',
}
TRAINING = """\
import mlx.nn as nn
import mlx.optimizers as optim
mx.random.seed(0)
model = nn.Linear(64, 64)
schedule = optim.cosine_decay(0.1, 100)
optimizer = optim.Adam(schedule)
loss_and_grads = nn.value_and_grad(model, lambda model, x: model(x).sum())
mx.eval(model.parameters())
"""
TIMING = """\
@contextlib.contextmanager
def timing():
    start = time.time()
    yield
    print(time.time() - start)
"""


class Case(NamedTuple):
    runtime: str
    before: str
    after: str
    doubt: str


CASES = {}


def case(runtime, name, body, *, head=None, more="", doubt=""):
    head = STANDARD + (HEADS[runtime] if head is None else head) + more
    before, after = sides(textwrap.dedent(body).lstrip("\n"))
    CASES[f"{runtime}: {name}"] = Case(runtime, head + before, head + after, doubt)


case("jax", "the result is named", """
    start = time.time()
    h = f(x)
    y = jax.tree.map(f, h).at[0].set(1.0)
    +jax.block_until_ready(y)
    # The comment stays with its statement.
    print(time.time() - start)
""")
case("jax", "all the outputs of a step are named, and no list of them", """
    step = jax.jit(lambda params, state: (params @ params, state + 1, params.sum()))
    params, state, loss = jax.block_until_ready(step(x, x))
    losses = []
    start = time.time()
    for _ in range(5):
        params, state, loss = step(params, state)
        losses.append(loss)
    +jax.block_until_ready((params, state, loss))
    print((time.time() - start) / 5)
""")
case("jax", "a loop that may make no pass leaves no name", """
    def total(n):
        start = time.time()
        for _ in range(n):
    -        y = f(x)
    +        y = jax.block_until_ready(f(x))
        print(time.time() - start)
    total(len(sys.argv) - 100)
""")
case("jax", "a count that is divided by is not zero", """
    def mean(n):
        start = time.time()
        for _ in range(n):
            y = f(x)
    +    jax.block_until_ready(y)
        print((time.time() - start) / n)
    mean(len(sys.argv))
""")
case("jax", "each branch has its own result", """
    start = time.time()
    if len(sys.argv) > 100:
    -    a = f(x)
    +    a = jax.block_until_ready(f(x))
    else:
    -    b = f(f(x))
    +    b = jax.block_until_ready(f(f(x)))
    print(time.time() - start)
""")
case("jax", "a donated array is not named", """
    step = jax.jit(lambda a: a @ a, donate_argnums=0)
    z = jax.block_until_ready(step(x + 0))
    kept = []
    start = time.time()
    for _ in range(5):
        z = step(z)
        kept.append(z)
    -step(z)
    +jax.block_until_ready(step(z))
    print(time.time() - start)
    del z
""")
case("jax", "an object that is no pytree is opened", """
    @dataclasses.dataclass
    class Output:
        logits: object
    start = time.time()
    output = Output(f(x))
    +jax.block_until_ready(output.logits)
    print(time.time() - start)
""")
case("jax", "keys that cannot be sorted", """
    start = time.time()
    -table = {1: x, "y": f(x)}
    +table = {1: x, "y": jax.block_until_ready(f(x))}
    print(time.time() - start)
""")
case("jax", "a step of nnx that returns nothing", """
    import optax
    from flax import nnx
    model = nnx.Linear(64, 64, rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.sgd(0.1), wrt=nnx.Param)
    @nnx.jit
    def step(model, optimizer):
        optimizer.update(model, nnx.grad(lambda model: model(x).sum())(model))
    step(model, optimizer)
    jax.block_until_ready(nnx.state(model))
    start = time.time()
    step(model, optimizer)
    +jax.block_until_ready(nnx.state(model))
    print(time.time() - start)
""")
case("jax", "names that would fail, or wait for nothing", """
    import collections
    class Holder:
        def run(self):
    -        self.__y = f(x)
    +        self.__y = jax.block_until_ready(f(x))
    holder, queues = Holder(), {"out": collections.deque()}
    start = time.time()
    holder.run()
    print(time.time() - start)
    jax.block_until_ready(f(x))
    start = time.time()
    -queues["out"].append(f(x))
    +queues["out"].append(jax.block_until_ready(f(x)))
    print(time.time() - start)
    jax.block_until_ready(f(x))
    start = time.time()
    -y = f(x)
    +y = jax.block_until_ready(f(x))
    del y
    print(time.time() - start)
""")
case("jax", "a decorator", """
    def timed(function):
        def wrapper(*args):
            start = time.time()
            result = function(*args)
    +        jax.block_until_ready(result)
            print(time.time() - start)
            return result
        return wrapper
    @timed
    def square(a):
        return f(a)
    y = square(x)
""")
case("jax", "a context manager", """
    with timing():
        y = f(x)
    +    jax.block_until_ready(y)
    def square():
        with timing():
    -        return f(x)
    +        return jax.block_until_ready(f(x))
    z = square()
""", more=TIMING)
case("jax", "a start and a stop", """
    class Watch:
        def start(self):
            self.began = time.time()
        def stop(self):
            print(time.time() - self.began)
    watch = Watch()
    watch.start()
    y = f(x)
    +jax.block_until_ready(y)
    watch.stop()
""")
case("jax", "timeit", """
    def returns():
        return f(x)
    def drops():
    -    f(x)
    +    jax.block_until_ready(f(x))
    -print(timeit.timeit(lambda: f(x), number=2))
    -print(timeit.timeit(returns, number=2))
    -print(timeit.timeit("f(x)", globals=globals(), number=2))
    -print(timeit.timeit("y = f(x)", globals={"f": f, "x": x}, number=2))
    +print(timeit.timeit(lambda: jax.block_until_ready(f(x)), number=2))
    +print(timeit.timeit(lambda: jax.block_until_ready(returns()), number=2))
    +print(timeit.timeit("jax.block_until_ready(f(x))", globals=globals(), number=2))
    +print(timeit.timeit("y = f(x); import jax as _jax; _jax.block_until_ready(y)", globals={"f": f, "x": x}, number=2))
    print(timeit.timeit(drops, number=2))
""")
case("jax", "a warm-up that is dropped", """
    for _ in range(5):
    -    f(x)
    +    jax.block_until_ready(f(x))
    start = time.time()
    y = f(x).block_until_ready()
    print(time.time() - start)
""")
case("jax", "an import is added", """
    from jax import numpy as jnp
    +import jax
    x = jnp.eye(64)
    (x @ x).block_until_ready()
    start = time.time()
    y = x @ x
    +jax.block_until_ready(y)
    print(time.time() - start)
""", head="")
case("jax", "an optional import, in a timer that other libraries use", """
    try:
        import jax
    except ImportError:
        jax = None
    def measure(function):
        start = time.time()
        y = function()
        print(time.time() - start)
    if jax:
        x = jax.numpy.eye(64)
        (x @ x).block_until_ready()
        measure(lambda: x @ x)
""", head="", doubt="`jax` may not have been imported there")
case("jax", "a tracer cannot be waited for", """
    def kernel(a):
        start = time.time()
        y = a @ a
        print(time.time() - start)
        return y.sum()
    gradient = jax.grad(kernel)(x)
""", doubt="may be a tracer")
case("jax", "a wait would change a timer of the dispatch", """
    start = time.time()
    f(x)
    dispatch_time = time.time() - start
    print(time.time() - start)
""", doubt="meant for the host")

case("mlx", "each output is named", """
    start = time.time()
    h = f(x)
    y = h + 1
    loss, grads = mx.value_and_grad(lambda a: f(a).sum())(x)
    +mx.eval(y, loss, grads)
    print(time.time() - start)
""")
case("mlx", "a result that is overwritten or dropped", """
    start = time.time()
    for _ in range(5):
        y = f(x)
    +    mx.eval(y)
    print((time.time() - start) / 5)
    start = time.time()
    for _ in range(5):
    -    f(x)
    +    mx.eval(f(x))
    print((time.time() - start) / 5)
""")
case("mlx", "the work and the clock share a statement", """
    def measure():
        start = time.time()
    -    return f(x), time.time() - start
    +    return (result := f(x), mx.eval(result))[0], time.time() - start
    y, elapsed = measure()
""")
case("mlx", "what is launched and dropped", """
    start = time.time()
    mx.async_eval(f(x))
    +mx.synchronize()
    print(time.time() - start)
""")
case("mlx", "a timed training step", """
    start = time.time()
    loss, grads = loss_and_grads(model, x)
    optimizer.update(model, grads)
    +mx.eval(loss, model.parameters(), optimizer.state)
    print(time.time() - start)
""", more=TRAINING)
case("mlx", "a loop whose step is in a function", """
    def step():
        loss, grads = loss_and_grads(model, x)
        optimizer.update(model, grads)
        return loss
    total = 0
    for _ in range(20):
        total += step()
    +    mx.eval(total, model.parameters(), optimizer.state)
""", more=TRAINING)
case("mlx", "a compiled step, in a loop that skips", """
    state = [model.state, optimizer.state]
    @functools.partial(mx.compile, inputs=state, outputs=state)
    def step():
        optimizer.update(model, loss_and_grads(model, x)[1])
    mx.disable_compile()
    for i in range(20):
    +    mx.eval(model.parameters(), optimizer.state)
        if i == 3:
            continue
        step()
""", more=TRAINING)
case("mlx", "inputs that only the helper's caller can name", """
    def measure(run):
        start = time.time()
        for _ in range(5):
    -        run()
    +        mx.eval(run())
        print((time.time() - start) / 5)
    a, b = mx.ones((256, 256)), mx.ones((256, 256))
    +mx.eval(a, b)
    measure(lambda: a @ b)
""")
case("mlx", "timeit", """
    -print(timeit.timeit(lambda: f(x), number=2))
    -print(timeit.timeit(functools.partial(f, x), number=2))
    -print(timeit.timeit("f(x)", globals=globals(), number=2))
    +print(timeit.timeit(lambda: mx.eval(f(x)), number=2))
    +print(timeit.timeit(lambda f=functools.partial(f, x): mx.eval(f()), number=2))
    +print(timeit.timeit("mx.eval(f(x))", globals=globals(), number=2))
""")
case("mlx", "the file's own name, unless it is hidden", """
    from mlx import core
    +import mlx.core as mx
    x = core.eye(64)
    core.eval(x)
    start = time.time()
    y = x @ x
    +core.eval(y)
    print(time.time() - start)
    def measure(core):
        start = time.time()
        y = x @ x
    +    mx.eval(y)
        print(time.time() - start)
    measure(0)
""", head="")
case("mlx", "a function that also runs under vmap", """
    def timed(a):
        start = time.time()
        y = a @ a
        print(time.time() - start)
        return y
    mx.eval(timed(x))
    mx.eval(mx.vmap(timed)(x[None]))
""", doubt="`mx.vmap`")
case("mlx", "a collective is evaluated on every rank", """
    world = mx.distributed.init()
    start = time.time()
    y = mx.distributed.all_sum(x) @ x
    +mx.eval(y)
    if world.rank() == 0:
        print(time.time() - start)
""")

case("cuda", "the machine chooses the device", """
    start = time.time()
    y = x @ x
    +if torch.cuda.is_available():
    +    torch.cuda.synchronize()
    print(time.time() - start)
""")
case("cuda", "a run can turn the GPU off", """
    import torch as th
    device = "cuda" if "--gpu" in sys.argv else "cpu"
    x = th.eye(64, device=device)
    for _ in range(5):
        y = x @ x
    +if th.cuda.is_initialized():
    +    th.cuda.synchronize()
    start = time.time()
    y = (x @ x).cpu()
    print(time.time() - start)
""", head="")
case("cuda", "the GPU may not be the current one", """
    import torch
    device = torch.device("cuda:1" if torch.cuda.device_count() > 1 else "cpu")
    x = torch.eye(64, device=device)
    (x @ x).cpu()
    start = time.time()
    y = x @ x
    +if str(device).startswith("cuda"):
    +    torch.cuda.synchronize(device)
    print(time.time() - start)
""", head="")
case("cuda", "timeit", """
    -print(timeit.timeit(lambda: x @ x, number=2))
    -print(timeit.timeit("x @ x", globals=globals(), number=2))
    +print(timeit.timeit(lambda: (x @ x, torch.cuda.synchronize() if torch.cuda.is_available() else None), number=2))
    +print(timeit.timeit("x @ x; torch.cuda.synchronize() if torch.cuda.is_available() else None", globals=globals(), number=2))
""")
case("cuda", "MPS", """
    import torch
    x = torch.eye(64, device="mps" if torch.backends.mps.is_available() else "cpu")
    (x @ x).cpu()
    start = time.time()
    y = x @ x
    +if torch.backends.mps.is_available():
    +    torch.mps.synchronize()
    print(time.time() - start)
""", head="")
case("cuda", "a graph is captured", """
    def measure():
        start = time.time()
        y = x @ x
        print(time.time() - start)
    measure()
    if torch.cuda.is_available():
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            measure()
""", doubt="while a graph is captured")
