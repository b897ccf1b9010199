import time

import torch
import torch_xla
import torch_xla.core.xla_model as xm

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
model = torch.nn.Linear(2, 2).to(device)
y = model(x)
torch_xla.sync()
xm.wait_device_ops()
start = time.perf_counter()
y = x.sum()
y = model(x)  # missed XLA106
torch_xla.sync()
xm.wait_device_ops()
print(time.perf_counter() - start)
