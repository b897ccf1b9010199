"""Set JAX's recorder against a device that is really held up, and print where they differ.

The recorder takes certain calls to block, and work to run in order. The device takes nothing.
"""

from __future__ import annotations

import contextlib
import io
import json
import string

from tests.oracle.runtimes.judging import claims_on, recorder_for
from tests.oracle.runtimes.programs import needed
from tests.oracle.runtimes.vocabulary import JAX

_LATER_WORK = ("(ready @ ready).block_until_ready()", "jnp.asarray(host).block_until_ready()")
_SET_UP = "ready = jax.device_put(host)\ns = jax.device_put(0.0)\nresults = []\n"


def _program(body: str) -> str:
    return "\n".join([*needed(JAX.definitions, _SET_UP + body), _SET_UP + body])


def main() -> None:
    recorder_for("jax")  # which picks the CPU before JAX is imported
    from tests.oracle.runtimes.models import jax_device

    wrong = []
    for spelling in dict.fromkeys((*JAX.waits, *JAX.look_alikes, *_LATER_WORK)):
        line = string.Template(spelling).substitute(y="x", q="ready")
        timed = _program(f"start = now()\nx = ready @ ready\n{line}\nnow() - start")
        waits = all(claim.code != "XLA102" for claim in claims_on(timed, "jax"))
        with contextlib.redirect_stdout(io.StringIO()):
            held = jax_device.observe(lambda names, line=line: exec(_program(line), names), waits)
        if held.finished != waits:
            wrong.append(line)
    print(json.dumps(wrong))


if __name__ == "__main__":
    main()
