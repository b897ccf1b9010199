import time

import torch
import torch_xla

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
start = time.perf_counter()
for _ in range(4):
    y = x + 1  # missed XLA106
    x = x @ x
x.cpu()
print(time.perf_counter() - start)
