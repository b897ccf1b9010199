import torch
import torch_xla

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
model = torch.nn.Linear(2, 2).to(device)
y = model(x)
torch_xla.sync()
model(x)
torch_xla.sync()  # missed XLA302
