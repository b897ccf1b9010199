import time

import torch
import torch_xla

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
start = time.perf_counter()
y = x.t()
print(time.perf_counter() - start)  # missed XLA101
