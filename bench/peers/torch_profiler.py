"""PyTorch's profiler on the kernels of kernels/profile.cu, which CuPy launches."""

import json
import tempfile
from pathlib import Path

import cupy
import numpy
import torch
from serve import serve

BLOCK, ROUNDS = 256, 15
module = cupy.RawModule(code=(Path(__file__).resolve().parent.parent / "kernels/profile.cu").read_text())


def times(launches):
    """The µs of each launch in each round. The launches are JSON: a list of [kernel, threads, n]."""
    launches = json.loads(launches)
    source, target = (cupy.zeros(max(threads for _, threads, _ in launches), cupy.float32) for _ in range(2))

    def run(rounds):
        for name, threads, n in launches * rounds:
            module.get_function(name)((threads // BLOCK,), (BLOCK,), (source, target, numpy.int32(n)))
        torch.cuda.synchronize()

    run(3)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]) as profiler:
        run(ROUNDS)
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/trace.json")
        events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
    kernels = sorted((event for event in events if event.get("cat") == "kernel"), key=lambda event: event["ts"])
    assert [event["name"] for event in kernels] == [name for name, _, _ in launches] * ROUNDS, f"the profiler saw {len(kernels)} kernels"
    return [[event["dur"] for event in kernels[i :: len(launches)]] for i in range(len(launches))]


serve(times)
