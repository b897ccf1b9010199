import time

import torch
import torch_xla

device = torch_xla.device()
start = time.perf_counter()
y = torch.rand(2, 2, device=device)
print(time.perf_counter() - start)  # missed XLA101
