import time

import torch
import torch_xla
import torch_xla.core.xla_model as xm

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
y = x @ x
torch_xla.sync()
xm.wait_device_ops()
x = torch.ones(2, 2, device=device)
start = time.perf_counter()  # missed XLA104
y = x @ x
torch_xla.sync()
xm.wait_device_ops()
print(time.perf_counter() - start)
