"""The parts of this folder, put together."""

from __future__ import annotations

import re

from xlalint.models import python
from xlalint.models.runtime import DeviceNames, Launches, Runtime
from xlalint.runtimes.torch import flows as torch_flows
from xlalint.runtimes.torch import frameworks as torch_frameworks
from xlalint.runtimes.torch import table as torch
from xlalint.runtimes.torch_xla import evidence, frameworks, lowering, table, wording

TORCH_XLA = Runtime(
    name="torch_xla",
    folder="torch_xla",
    launches=Launches.AT_BARRIER,
    library=torch.LIBRARY,
    catalog=(
        python.CATALOG
        | torch.CATALOG
        | torch_frameworks.CATALOG
        | table.CATALOG
        | frameworks.CATALOG
    ),
    device=DeviceNames(
        title="XLA",
        type_name="xla",
        first="xla:0",
        strings=re.compile(r"xla(:.*)?"),
        words=r"xla|tpu|neuron|trn\d\w*|trainium|torch_xla|xla[-_]tpu",
        flag_words="tpu|xla|neuron|trainium",
    ),
    evidence=evidence.EVIDENCE,
    style=wording.MODERN,
    calls=wording.KNOWN_CALLS,
    lowering=python.LOWERING | torch_flows.LOWERING | lowering.LOWERING,
    handlers=(*torch.HANDLERS, "xlalint.runtimes.torch_xla.handlers"),
    fixes="xlalint.runtimes.torch_xla.fixes",
)
