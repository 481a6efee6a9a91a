"""A replay of a chain of small kernels, against the hand-written graph."""

from harness import configs
from harness.report import Within

PLACES, PLACE_FLOATS = 16, 33792


def preparations(bench):
    return [bench.warm("baseline", "build", 1)]


def placed(size):
    """A chain on one part of a buffer. The buffer is the same at every size, so an edit leaves it where it lies."""
    text = configs.literal([1] * size).replace(f"shape = [{configs.THREADS}]", f"shape = [{PLACES * PLACE_FLOATS}]")
    view = f"view(buffer.x0, var.place * {PLACE_FLOATS}, {configs.THREADS})"
    return 'variable "place" { default = 0 }\n' + text.replace("buffer.x0", view)


def fastest_place(bench, workspace):
    """A small kernel's time depends by a tenth on where its buffer lies, so each side takes the best of several places."""

    def time_at(place):
        workspace.apply("-optimize=false", f"-var=place={place}")
        return workspace.replay_ms(bench.size(200, 1))

    return min(range(PLACES), key=time_at)


def measure(bench):
    workspace = bench.workspace(placed(100))
    place = fastest_place(bench, workspace)
    for size in bench.size([1, 100, 1000, 10_000], [1, 100]):
        work = f"Replay a chain of {size:,}, `-optimize=false`"
        with bench.attempt(work):
            workspace.save(placed(size))
            applied = workspace.apply("-optimize=false", f"-var=place={place}")
            ours, theirs = bench.race(workspace.replay_ms, bench.hand_written("placed-chain", size))
            configs.verify_sum(workspace, size)
            bench.report.compare(work, ours, "C++ graph", theirs, Within(1.03), timings_ms=applied["timings_ms"])
