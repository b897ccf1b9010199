import torch
import torch_xla

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
y = x @ x
torch_xla.sync()
x = torch.ones(2, 2).to(device)
torch_xla.sync()  # missed XLA302
