import torch
import torch_xla

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
y = x @ x
torch_xla.sync()
torch_xla.sync(wait=True)  # missed XLA302
