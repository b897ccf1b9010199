"""Only linted. `listing.txt` is what the first release gave for it."""

import time

import elsewhere
import torch
import torch_xla
import torch_xla.core.xla_model as xm

device = torch_xla.device()
start = time.time()
model = torch.nn.Linear(8, 8).to(device)
xm.save(model.state_dict(), "model.pt")
print(time.time() - start)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

losses = []
for epoch in range(9):
    for batch in torch.randn(50, 4, 8):
        start = time.time()
        loss = model(batch.to(device) + torch.rand(4, 8, device=device)).sum()
        loss.backward()
        optimizer.step()
        losses.append(loss)
        torch_xla.sync()
        value = loss.item()
        print(value, time.time() - start)
    if xm.is_master_ordinal():
        print(epoch, loss * 2)

hidden = model(torch.ones(4, 8).to(device))
torch_xla.sync()
scores = hidden.relu()
torch_xla.sync()
xm.wait_device_ops()
torch_xla.sync()
start = time.time()
later = torch.ones(4, 8).to(device)


def uncalled(x):
    torch_xla.sync()
    x = x.to(device)
    began = time.time()
    for _ in range(7):
        x = elsewhere.step(x @ x)
    return time.time() - began
