"""PyTorch on plain tensors: a compiled element-wise chain, and loading a safetensors file."""

from functools import cache

import torch
from safetensors.torch import load_file
from serve import serve, timed

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
wait = getattr(torch, DEVICE).synchronize


@torch.compile(dynamic=False)
def chain(x):
    for stage in range(8):
        x = 0.75 * x + (stage + 1)
    return x


@cache
def compiled_input(n):
    x = torch.rand(n, device=DEVICE)
    chain(x)
    return x


def elementwise(n, count):
    """The ms of one call among count."""
    x = compiled_input(n)

    def work():
        for _ in range(count):
            chain(x)

    return timed(work, wait)[0] / count


def load(path):
    """The ms to put a file's tensors in new device memory, with the context already started."""
    torch.zeros(1, device=DEVICE)
    ms = timed(lambda: load_file(path, device=DEVICE), wait)[0]
    torch.cuda.empty_cache()
    return ms


serve(elementwise, load)
