import torch
import torch_xla
import torch_xla.core.xla_model as xm

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
model = torch.nn.Linear(2, 2).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
batches = torch.utils.data.DataLoader(torch.ones(8, 2), batch_size=2)
for batch in batches:  # missed XLA304
    optimizer.zero_grad()
    model(batch.to(device)).sum().backward()
    xm.unlazy([x])
    optimizer.step()
