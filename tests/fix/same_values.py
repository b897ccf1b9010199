"""Run pairs of programs on torch_xla, and fail if a pair computes different values.

This is a script. One process runs them all, because importing torch_xla takes seconds.
"""

import runpy
import sys
from pathlib import Path

import torch
import torch_xla
import torch_xla.core.xla_model as xm

networks = []


def drawn_on_the_host(draw):
    """Any barrier moves the device's random stream, and the host's stays where it is."""

    def redirected(*args, device=None, **kwargs):
        return draw(*args, **kwargs).to(device)

    return redirected


def remembered(construct):
    def __init__(self, *args, **kwargs):
        construct(self, *args, **kwargs)
        networks.append(self)

    return __init__


def values_of(path):
    """The program's global tensors, and the weights of every network that it made."""
    networks.clear()
    torch.manual_seed(0)
    torch.set_grad_enabled(True)
    torch_xla.experimental.eager_mode(False)  # An earlier program may have turned it on.
    modules = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    names = runpy.run_path(str(path), run_name="__main__")
    del sys.path[0]
    for name in set(sys.modules) - modules:
        if str(path.parent) in (getattr(sys.modules[name], "__file__", None) or ""):
            del sys.modules[name]
    values = {name: value for name, value in names.items() if isinstance(value, torch.Tensor)}
    for number, network in enumerate(networks):
        values.update({f"{number}.{name}": p for name, p in network.named_parameters()})
    torch_xla.sync()
    xm.wait_device_ops()
    return {name: value.detach().cpu() for name, value in values.items()}


def main():
    torch.rand, torch.randn = drawn_on_the_host(torch.rand), drawn_on_the_host(torch.randn)
    torch.randn_like = lambda like: torch.randn(like.shape, device=like.device)
    torch.nn.Module.__init__ = remembered(torch.nn.Module.__init__)
    paths = [Path(argument) for argument in sys.argv[1:]]
    del sys.argv[1:]
    for original, fixed in zip(paths[::2], paths[1::2], strict=True):
        before, after = values_of(original), values_of(fixed)
        kept = {name: after[name] for name in before}
        torch.testing.assert_close(kept, before, rtol=1e-3, atol=1e-3, equal_nan=True)
        print("compared", len(before), "values of", original.name)


if __name__ == "__main__":
    main()
