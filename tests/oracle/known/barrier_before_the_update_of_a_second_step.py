import torch
import torch_xla
import torch_xla.core.xla_model as xm

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
model = torch.nn.Linear(2, 2).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model(x).sum().backward()
optimizer.step()
optimizer.zero_grad()
model(x).sum().backward()
torch_xla.sync()  # missed XLA301
xm.optimizer_step(optimizer, barrier=True)
