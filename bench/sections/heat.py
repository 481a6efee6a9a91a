"""The heat example through three edits, with the field staying on the device."""

import numpy
from harness.process import require
from harness.workspace import variables

ADDED_NODE = """
memset "edge" {
  to    = view(buffer.field, 0, local.columns)
  value = 1
}

output "field" {"""

# peers/cupy_heat.py makes the same changes.
EDITS = [
    ("Change the coefficient", "update", "heat.hcl", "default     = 0.2\n", "default     = 0.1\n"),
    ("Edit the kernel's source", "update", "heat.cu", "next[i] = field[i] +", "next[i] = (1 - 1.0f / 1024) * field[i] +"),
    ("Add a node", "rebuild", "heat.hcl", '\noutput "field" {', ADDED_NODE),
]


def steps(bench):
    """How many replays follow the load, and how many each edit."""
    return bench.size((500, 100), (20, 5))


def preparations(bench):
    def solve():
        side = bench.size(4096, 96)
        numpy.save(bench.scratch / "field.npy", numpy.random.default_rng(0).random((side, side), numpy.float32))
        bench.warm("cupy_heat", "solve", bench.scratch / "field.npy", bench.scratch / "expected.npy", *steps(bench))()
        bench.peers["cupy_heat"].close()

    return [solve]


def measure(bench):
    with bench.attempt("The heat example"):
        workspace, (first, later) = bench.example("heat"), steps(bench)
        flags = variables(input=bench.scratch / "field.npy", output="result.npy")

        def apply(work, strategy, replays):
            result = workspace.apply(*flags, "-replays", replays)
            plan, timings = result["plan"], result["timings_ms"]
            field_kept = not plan["data_loss"] and all(change["address"] != "buffer.field" for change in plan["changes"])
            good = result["strategy"] == plan["strategy"] == strategy and result["replays"] == replays and field_kept != (strategy == "create")
            target = strategy if strategy == "create" else f"{strategy}; the field is kept"
            bench.report.check(f"{work}, {replays} steps, save: {result['strategy']}", timings["total"], target, lambda _: good, "ms", applied=result)

        side = len(numpy.load(bench.scratch / "field.npy", mmap_mode="r"))
        apply(f"Load a {side} x {side} field", "create", first)
        for work, strategy, name, old, new in EDITS:
            text = (workspace.folder / name).read_text()
            require(text.count(old) == 1, f"{name} no longer has {old!r} once")
            workspace.save(text.replace(old, new), name)
            apply(work, strategy, later)

        expected, got = numpy.load(bench.scratch / "expected.npy"), numpy.load(workspace.folder / "result.npy")
        error = float(abs(got - expected).max() / abs(expected).max())
        bench.report.check("Largest error in the saved field, over its largest value", error, "at most 1e-5", lambda e: e <= 1e-5, beside="the same steps in f64")
