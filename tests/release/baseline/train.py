import time

import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(64, 1).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


class Trainer:
    def fit(self, batches):
        for batch in batches:
            optimizer.zero_grad()
            loss = model(batch.to(device)).mean()
            loss.backward()
            print("perte à cette étape", loss.item())
            if loss > 1:
                print(
                    "the loss is still large, and this statement takes more than a single line:",
                    loss,
                )
            optimizer.step()
            torch_xla.sync()
            torch_xla.sync()


Trainer().fit(torch.randn(8, 32, 64))
x = torch.randn(64, 64).to(device)
start = time.perf_counter()
y = x @ x
print(time.perf_counter() - start)
