"""A replay of a chain of small kernels, against the hand-written graph."""

from harness import configs
from harness.report import Within


def preparations(bench):
    return [bench.warm("baseline", "build", 1)]


def measure(bench):
    for size in bench.size([1, 100, 1000, 10_000], [1, 100]):
        work = f"Replay a chain of {size:,}, `-optimize=false`"
        with bench.attempt(work):
            workspace = bench.workspace(configs.literal([1] * size))
            applied = workspace.apply("-optimize=false")
            ours, theirs = bench.race(workspace.replay_ms, bench.hand_written("chain", size))
            configs.verify_sum(workspace, size)
            bench.report.compare(work, ours, "C++ graph", theirs, Within(1.03), timings_ms=applied["timings_ms"])
