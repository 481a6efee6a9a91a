"""The times of gplan profile against those of PyTorch's profiler, for the same kernels."""

import json
from dataclasses import dataclass

# Each is a kernel, its threads and its n. On an H100 they take from about 60 µs to 2 ms.
FULL = [("churn", 1 << 18, 7_000), ("churn", 1 << 18, 25_000), ("churn", 1 << 18, 250_000), ("stream", 1 << 24, 1 << 24), ("stream", 1 << 27, 1 << 27)]
QUICK = [("churn", 256, 100), ("stream", 1024, 1024)]


@dataclass
class Near:
    """gplan's figure is within a share of the peer's, on either side."""

    share: float

    def judge(self, ours, theirs):
        return f"{ours / theirs:.3f}x", abs(ours / theirs - 1) <= self.share

    def __str__(self):
        return f"within {self.share:.0%}"


def preparations(bench):
    return [bench.warm("torch_profiler", "times", json.dumps(QUICK))]


def config(launches):
    text = 'program "p" { source = "profile.cu" }\n'
    for name in ("source", "target"):
        text += f'buffer "{name}" {{\n  type = "f32"\n  shape = [{max(threads for _, threads, _ in launches)}]\n}}\n'
    for i, (name, threads, n) in enumerate(launches):
        text += f"""
kernel "k{i}" {{
  program  = program.p
  function = "{name}"
  threads  = [{threads}]
  block    = [256]
  args     = [buffer.source, buffer.target, {n}]
}}
"""
    return text


def measure(bench):
    with bench.attempt("The profile", 25):
        launches = bench.size(FULL, QUICK)
        workspace = bench.workspace(config(launches))
        workspace.apply("-optimize=false")
        ours = workspace.json("profile")
        theirs = bench.peers["torch_profiler"].ask("times", json.dumps(launches)) or [None] * len(launches)
        for (name, threads, n), node, samples in zip(launches, ours["nodes"], theirs, strict=True):
            work = f"{name}, {threads:,} threads" + (f", {n:,} steps" if name == "churn" else "")
            bench.report.compare(work, node["time_us"], "torch.profiler", samples, Near(0.1), "µs")
        bench.peers["torch_profiler"].close()
