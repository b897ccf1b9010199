import torch
import torch_xla

device = torch_xla.device()
x = torch.ones(2, 2).to(device)
model = torch.nn.Linear(2, 2).to(device)
batches = torch.utils.data.DataLoader(torch.ones(8, 2), batch_size=2)
for batch in batches:  # missed XLA304
    y = batch.to(device)
    print(x.sum().item())
    for _ in range(3):
        x = model(x)
