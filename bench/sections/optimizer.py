"""The optimizer against hand-written graphs and torch.compile, and against itself turned off."""

import math
import struct
import zlib
from functools import partial

import numpy
from harness import configs
from harness.bench import Bench
from harness.process import require, together
from harness.report import Faster, Within, median
from harness.workspace import variables

STAGES, CHAINS = 8, 8


def large_length(bench):
    return bench.size(64 << 20, 16 << 10)


def preparations(bench):
    return [
        bench.warm("baseline", "build", 1),
        bench.warm("torch_tensors", "elementwise", large_length(bench), 1),
        configs.Gpt2(bench).preparation(),
        partial(write_png, bench.scratch / "frame.png", *bench.size((3840, 2160), (32, 24))),
    ]


def write_png(path, width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    # Each row starts with its filter, of which zero is none.
    rows = numpy.random.default_rng(0).integers(0, 256, (height, 1 + 3 * width), numpy.uint8)
    rows[:, 0] = 0
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows.tobytes(), 0)) + chunk(b"IEND", b""))


def elementwise_config(n):
    extras = ["random {\n    seed    = 1\n    uniform = [0, 1]\n  }", *["transient = true"] * (STAGES - 1), ""]
    text = 'program "affine" { source = "affine.cu" }\n'
    for i, extra in enumerate(extras):
        text += f'\nbuffer "v{i}" {{\n  type  = "f32"\n  shape = [{n}]\n  {extra}\n}}\n'
    for i in range(STAGES):
        text += f"""
kernel "stage{i}" {{
  program  = program.affine
  function = "affine"
  threads  = [{n}]
  block    = [256]
  args     = [buffer.v{i}, buffer.v{i + 1}, 0.75, {i + 1}, {n}]
  fusible  = true
}}
"""
    return text + "".join(f'\noutput "v{i}" {{ value = view(buffer.v{i}, {n - 1024}, 1024) }}\n' for i in (0, STAGES))


def verify_elementwise(workspace):
    expected = numpy.array(workspace.values("v0"))
    for stage in range(STAGES):
        expected = 0.75 * expected + stage + 1
    require(numpy.allclose(workspace.values(f"v{STAGES}"), expected, rtol=1e-6, atol=0), "the fused chain gave wrong values")


def contest(bench, work, new_workspace, flags=(), rivals=(), verify=None, replay_flags=()):
    """Races the optimized graph against its unoptimized twin, and against each (name, runners, target), whose fastest runner counts."""
    with bench.attempt(work):
        on, off = new_workspace(), new_workspace()
        applied = together([partial(on.apply, *flags), partial(off.apply, *flags, "-optimize=false")])
        twins = [lambda count, twin=twin: twin.replay_ms(count, *replay_flags) for twin in (on, off)]
        ours, unoptimized, *rest = bench.race(*twins, *(runner for _, runners, _ in rivals for runner in runners))
        if verify:
            verify(on)
        for name, runners, target in rivals:
            theirs, rest = rest[: len(runners)], rest[len(runners) :]
            bench.report.compare(work, ours, name, min(theirs, key=lambda samples: median(samples) or 0), target)
        details = {"stats": [result["plan"]["stats"] for result in applied], "timings_ms": [result["timings_ms"] for result in applied]}
        bench.report.compare(work, ours, "`-optimize=false`", unoptimized, Within(1.02), **details)


def measure(bench):
    generated(bench)
    examples(bench)
    with bench.attempt("GPT-2: memory given to transients"):
        transients(bench)


def mirrored_config(size: int) -> str:
    """A chain in which each kernel reverses what the one before wrote, and adds one. Its size is even, so it ends in x0."""
    text = configs.preamble(2).replace("chain", "mirror")
    for i in range(size):
        text += f"""
kernel "k{i}" {{
  program  = program.mirror
  function = "mirror"
  threads  = [{configs.THREADS}]
  block    = [256]
  args     = [buffer.x{i % 2}, buffer.x{1 - i % 2}, 1, {configs.THREADS}]
}}
"""
    return text


def generated(bench):
    def case(work, config, rivals, verify):
        contest(bench, work, partial(bench.workspace, config), rivals=rivals, verify=verify)

    def cpp(size, *graphs):
        return [bench.hand_written(graph, size) for graph in graphs]

    def overlapped(size, *graphs):
        has_them = int(bench.arch.split("_")[1]) >= 90
        return cpp(size, *(graph + form for graph in graphs for form in (["/waiting", "/releasing"] if has_them else [""])))

    large, size = large_length(bench), bench.size(1000, 32)
    rivals = [("C++ graph, unrolled alike", cpp(4096, "elementwise-unrolled"), Faster(5)), ("C++, fused by hand and unrolled", cpp(4096, "fused-unrolled"), Within(1.05))]
    case("Eight element-wise kernels over 4,096 floats, in a long run", elementwise_config(4096), rivals, verify_elementwise)
    with bench.attempt("Eight element-wise kernels, one replay"):
        one_replay(bench)
    rivals = [("`torch.compile`", [partial(bench.peers["torch_tensors"].ask, "elementwise", large)], Within(1.15))]
    case(f"Eight element-wise kernels over {large:,} floats", elementwise_config(large), rivals, verify_elementwise)

    wirings = ["chains-in-rotation", "chains-in-turn"]
    rivals = [
        ("C++, captured from one stream", cpp(size, "captured"), Faster(4)),
        ("C++, best hand-wired graph, overlapped or not", cpp(size, *wirings) + overlapped(size, *wirings), Within(1.05)),
    ]
    case(f"A list of {size:,} that forms {CHAINS} chains", configs.literal([1] * size, CHAINS), rivals, partial(configs.verify_sum, expected=size // CHAINS))

    for length in (2, bench.size(100, 4), size, size * 10):
        rivals = [("C++ graph", cpp(size, "mirrored"), Faster(1.15)), ("C++, overlapped by hand", overlapped(size, "mirrored"), Within(1.05))]
        case(f"A chain of {length:,} that cannot fuse", mirrored_config(length), rivals if length == size else [], partial(configs.verify_sum, expected=length))


def one_replay(bench: Bench) -> None:
    """A launch and the wait for it, from an idle device."""
    workspace = bench.workspace(elementwise_config(4096))
    workspace.apply()
    ours = bench.samples(15, lambda _: workspace.replay_ms(1))
    for name, graph in ("C++ graph", "elementwise"), ("C++, fused by hand", "fused"):
        theirs = bench.samples(15, lambda _, graph=graph: bench.hand_written(graph, 4096)(1))
        bench.report.compare("Eight element-wise kernels over 4,096 floats, one replay with its wait", ours, name, theirs)


def examples(bench):
    for name, values in [
        ("saxpy", {"n": bench.size(16 << 20, 1024)}),
        ("heat", {"size": bench.size(4096, 64)}),
        ("fanout", {"n": bench.size(1 << 16, 256), "branches": 16}),
        ("radar", {}),
        ("vortices", {}),
        ("heat_ranks", {}),
        ("mlp_ranks", {}),
    ]:
        work = ", ".join([f"Example {name}", *(f"{key} = {value:,}" for key, value in values.items())])
        contest(bench, work, partial(bench.example, name), variables(**values))
    # Each sample saves the result after its replays, and PNG would be slow to encode.
    files = variables(input=bench.scratch / "frame.png", output=bench.large_files / "frame.npy")
    contest(bench, f"Example image, {bench.size('3840 x 2160', '32 x 24')}", partial(bench.example, "image"), files)


def transients(bench):
    model, workspace = configs.Gpt2(bench), bench.example("gpt2")
    on, off = (workspace.json("plan", *model.flags(), f"-optimize={flag}")["stats"] for flag in ("true", "false"))
    workspace.apply(*model.flags(), "-replays", 0)
    sizes, uses = transient_uses(workspace.stored_state())
    given = sum(sizes.values()) - min(on["bytes_saved"], off["device_bytes"] - on["device_bytes"])
    # The nodes form one chain, so a buffer is live from the first that names it to the last.
    require(on["depth"] == on["nodes"], "examples/gpt2.hcl is no longer one chain")
    most_live = max(sum(size for name, size in sizes.items() if uses[name][0] <= step <= uses[name][-1]) for step in range(on["nodes"]))
    bench.report.compare("GPT-2: memory given to transients", given, "the most that is live at once", most_live, Within(1.25), "B", stats=[on, off])


def transient_uses(state: dict) -> tuple[dict[str, int], dict[str, list[int]]]:
    """The bytes of each transient, and the kernels that touch it, by their places in the graph."""
    buffers, nodes = (state[part][0]["put"] for part in ("buffers", "nodes"))
    sizes = {b["address"]: math.prod(b["shape"]) * int(b["type"][1:]) // 8 for b in buffers if b.get("transient")}
    touched = [{region["buffer"] for regions in node["kernel"]["touches"].values() for region in regions} for node in nodes]
    return sizes, {name: [step for step, names in enumerate(touched) if name in names] for name in sizes}
