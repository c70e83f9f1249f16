"""Writes the files beside it with PyTorch 2.16 and safetensors 0.8.

NAME.safetensors is a state_dict. NAME-pass.safetensors has rows `x`, their `outputs`, the `slopes` of
a loss in those, and that loss's gradient under each parameter's name.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

torch.manual_seed(1)
models = {
    "dense": ([3], [nn.Linear(3, 7), nn.ReLU(), nn.Linear(7, 6), nn.LeakyReLU(), nn.Linear(6, 5, bias=False), nn.Sigmoid(),
                    nn.Linear(5, 17), nn.Tanh(), nn.Linear(17, 5), nn.Softplus(), nn.Dropout(0.5), nn.Linear(5, 6), nn.SiLU(),
                    nn.Linear(6, 4), nn.GELU(), nn.Linear(4, 2)]),
    "signal": ([3, 23], [nn.Conv1d(3, 4, 4, 2, 1), nn.Tanh(), nn.MaxPool1d(3, 2), nn.Conv1d(4, 16, 3, 1, 2), nn.AvgPool1d(2),
                         nn.Flatten(), nn.Linear(48, 1)]),
    "image": ([2, 13, 10], [nn.Conv2d(2, 16, 3, 1, 1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(16, 3, 2, 2, 1), nn.GELU(),
                            nn.AvgPool2d(2, 1), nn.Flatten(), nn.Linear(18, 3)]),
    "global": ([1, 6, 7], [nn.Conv2d(1, 5, 3), nn.SiLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(5, 2)]),
    "trained": ([1], [nn.Linear(1, 24), nn.ReLU(), nn.Linear(24, 24), nn.ReLU(), nn.Linear(24, 1)]),
}
for name, (shape, modules) in models.items():
    model = nn.Sequential(*modules).eval()
    if name == "trained":
        x = 6 * torch.rand(400, 1) - 3
        y = x.sin() + 0.05 * torch.randn(400, 1)
        optimiser = torch.optim.Adam(model.parameters(), 0.003)
        for _ in range(3000):
            nn.functional.mse_loss(model(x), y).backward()
            optimiser.step()
            optimiser.zero_grad()
    else:
        for parameter in model.parameters():
            parameter.data *= 3
    x = torch.randn(5, *shape)
    outputs = model(x)
    slopes = torch.randn_like(outputs)
    outputs.backward(slopes)
    gradients = {name: parameter.grad for name, parameter in model.named_parameters()}
    folder = Path(__file__).parent
    save_file(model.state_dict(), folder / f"{name}.safetensors")
    save_file({"x": x, "outputs": outputs.detach(), "slopes": slopes, **gradients}, folder / f"{name}-pass.safetensors")
