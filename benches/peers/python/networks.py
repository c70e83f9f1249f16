"""Times PyTorch: networks.py JOB FILE BATCH EPOCHS.

FILE is CSV with the target last. Trains with fused Adam, in channels-last order for the convolutions.
Prints the seconds a row of the median epoch, the training loss at the end, and the median microseconds to
predict one row.
"""

import sys
import time

import numpy as np
import torch
from torch import nn

job, path, batch, epochs = sys.argv[1:3] + [int(value) for value in sys.argv[3:5]]
table = torch.from_numpy(np.loadtxt(path, np.float32, delimiter=",", skiprows=1))
x, y = table[:, :-1].contiguous(), table[:, -1:].contiguous()
torch.manual_seed(0)
torch.set_flush_denormal(True)

if job == "conv":
    pooled = lambda *sizes: [nn.Conv2d(*sizes), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    model = nn.Sequential(*pooled(1, 16, 5), *pooled(16, 32, 5), nn.Flatten(), nn.Linear(512, 10))
    model = model.to(memory_format=torch.channels_last)
    x, y = x.view(-1, 1, 28, 28).to(memory_format=torch.channels_last), y.ravel().long()
    loss = nn.functional.cross_entropy
else:
    sizes = [int(size) for size in job.split("-")]
    modules = [own for pair in zip(sizes, sizes[1:]) for own in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    model, loss = nn.Sequential(*modules[:-1]), nn.functional.mse_loss

optimiser, times = torch.optim.Adam(model.parameters(), 1e-3, fused=True), []
for _ in range(epochs):
    start, order = time.perf_counter(), torch.randperm(len(y))
    for rows, targets in zip(x[order].split(batch), y[order].split(batch)):
        optimiser.zero_grad()
        loss(model(rows), targets).backward()
        optimiser.step()
    times.append(time.perf_counter() - start)

with torch.inference_mode():
    row, latencies = x[:1], []
    for _ in range(20):
        start = time.perf_counter()
        for _ in range(100):
            model(row)
        latencies.append(1e4 * (time.perf_counter() - start))
    print(np.median(times) / len(y), loss(model(x), y).item(), np.median(latencies))
