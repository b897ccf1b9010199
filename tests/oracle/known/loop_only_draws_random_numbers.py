import torch
import torch_xla

device = torch_xla.device()
batches = torch.utils.data.DataLoader(torch.ones(8, 2), batch_size=2)
for batch in batches:  # missed XLA304
    x = batch.to(device)
    y = torch.rand(2, 2, device=device)
