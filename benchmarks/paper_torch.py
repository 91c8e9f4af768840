"""The peer of paper_speed.py: the paper's networks and step in plain eager PyTorch, on a black background.

It takes one step for each line of standard input, and answers with the losses.
"""

import json
import sys

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

WIDTH = 64


def normed_conv(given: int, made: int, side: int = 3, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(given, made, side, stride, side // 2, bias=False, padding_mode="reflect")
    return nn.Sequential(conv, nn.InstanceNorm2d(made))


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.zeros(channels))
        self.convs = nn.Sequential(normed_conv(channels, channels), nn.ReLU(True), normed_conv(channels, channels))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps + self.gain[:, None, None] * self.convs(maps)


class Generator(nn.Module):
    def __init__(self, skips: bool) -> None:
        super().__init__()
        w, self.skips = WIDTH, skips
        self.down = nn.ModuleList([normed_conv(3, w, 7), normed_conv(w, 2 * w, 3, 2), normed_conv(2 * w, 4 * w, 3, 2)])
        self.blocks = nn.Sequential(*(Block(4 * w) for _ in range(9)))
        self.up = nn.ModuleList(
            normed_conv(3 * n, n) if skips else nn.ConvTranspose2d(2 * n, n, 3, 2, bias=False) for n in (2 * w, w)
        )
        self.head = nn.Conv2d(w, 1, 7, padding=3, padding_mode="reflect")

    def forward(self, photos: torch.Tensor) -> torch.Tensor:
        maps, skips = photos / 127.5 - 1, []
        for layer in self.down:
            maps = F.relu(layer(maps))
            skips.append(maps)
        maps = self.blocks(maps)
        for layer, skip in zip(self.up, skips[1::-1], strict=True):
            if self.skips:
                maps = F.relu(layer(torch.cat([F.interpolate(maps, scale_factor=2, mode="bilinear"), skip], 1)))
            else:
                maps = F.relu(F.instance_norm(layer(maps)[..., :-1, :-1]))
        return torch.tanh(self.head(maps))


def make_critic(patches: bool, size: int) -> nn.Module:
    widths, layers = [3, WIDTH, 2 * WIDTH, 4 * WIDTH, 8 * WIDTH], []
    for level in range(4):
        window = (4, 2 if level < 3 else 1, 1) if patches else (5, 2, 2)
        layers += [nn.Conv2d(widths[level], widths[level + 1], *window), nn.LeakyReLU(0.2, inplace=True)]
    # A window over the whole map is the linear score, with its weights in Keras' order.
    return nn.Sequential(*layers, nn.Conv2d(8 * WIDTH, 1, *((4, 1, 1) if patches else (size // 16,))))


def main(path: str, generator_name: str, critic_name: str) -> None:
    shared = np.load(path)
    photos, samples = (torch.tensor(shared[name]).movedim(-1, 2).float().contiguous() for name in ("photos", "samples"))
    generator = Generator(generator_name == "residual_skip")
    critic = make_critic(critic_name == "patch", photos.shape[-1])
    for number, weight in enumerate([*generator.parameters(), *critic.parameters()]):
        array = torch.tensor(shared[f"arr_{number}"])
        if weight.ndim == 4:
            array = array.reshape(weight.permute(2, 3, 1, 0).shape).permute(3, 2, 0, 1)
        weight.data.copy_(array)
    adams = [torch.optim.Adam(net.parameters(), 1e-4, (0.0, 0.9), 1e-7) for net in (generator, critic)]

    def edit(photo: torch.Tensor) -> torch.Tensor:
        return (generator(photo) * photo).clamp(0, 255) / 127.5 - 1

    def update(adam: torch.optim.Optimizer, loss: torch.Tensor) -> float:
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss.item()

    for _ in sys.stdin:
        critic.requires_grad_(False)
        edits = edit(photos[0])
        losses = {"loss/generator": update(adams[0], -critic(edits).mean())}
        critic.requires_grad_(True)
        for number, mix in enumerate(shared["mixes"][:, 0].tolist()):
            with torch.no_grad():
                edits = edit(photos[number]) if number else edits.detach()
            shown = samples[number] / 127.5 - 1
            between = (edits + mix * (shown - edits)).requires_grad_()
            (slope,) = torch.autograd.grad(critic(between).mean(), between, create_graph=True)
            loss = critic(edits).mean() - critic(shown).mean() + 10 * (slope.norm() - 1) ** 2
            losses["loss/critic"] = update(adams[1], loss)
        print(json.dumps(losses), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
