"""The optimizer against hand-written graphs and torch.compile, and against itself turned off."""

import struct
import zlib
from functools import partial

import numpy
from harness import configs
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


def generated(bench):
    def case(work, config, rivals, verify):
        contest(bench, work, partial(bench.workspace, config), rivals=rivals, verify=verify)

    def cpp(size, *graphs):
        return [bench.hand_written(graph, size) for graph in graphs]

    large, size = large_length(bench), bench.size(1000, 32)
    compiled = partial(bench.peers["torch_tensors"].ask, "elementwise", large)
    for n, rival in [(4096, ("C++ graph", cpp(4096, "elementwise"), Faster(5))), (large, ("`torch.compile`", [compiled], Within(1.15)))]:
        case(f"Eight element-wise kernels over {n:,} floats", elementwise_config(n), [rival], verify_elementwise)

    rivals = [
        ("C++, captured from one stream", cpp(size, "captured"), Faster(4)),
        ("C++, best hand-wired graph", cpp(size, "chains-in-rotation", "chains-in-turn"), Within(1.05)),
    ]
    case(f"A list of {size:,} that forms {CHAINS} chains", configs.literal([1] * size, CHAINS), rivals, partial(configs.verify_sum, expected=size // CHAINS))

    for length in (1, size // 10, size, size * 10):
        rivals = [("C++ graph", cpp(size, "chain"), Faster(1.15))] if length == size else []
        case(f"A chain of {length:,} that cannot fuse", configs.literal([1] * length), rivals, partial(configs.verify_sum, expected=length))


def examples(bench):
    for name, values in [
        ("saxpy", {"n": bench.size(16 << 20, 1024)}),
        ("heat", {"size": bench.size(4096, 64)}),
        ("fanout", {"n": bench.size(1 << 16, 256), "branches": 16}),
        ("cg", {"side": bench.size(1000, 8)}),
    ]:
        work = f"Example {name}, " + ", ".join(f"{key} = {value:,}" for key, value in values.items())
        contest(bench, work, partial(bench.example, name), variables(**values))
    # Each sample saves the result after its replays, and PNG would be slow to encode.
    files = variables(input=bench.scratch / "frame.png", output=bench.large_files / "frame.npy")
    contest(bench, f"Example image, {bench.size('3840 x 2160', '32 x 24')}", partial(bench.example, "image"), files)
    # A token costs more as the cache fills, so each sample starts over.
    contest(bench, "Example gpt2", partial(bench.example, "gpt2"), configs.Gpt2(bench).flags(), replay_flags=["-reset"])


def transients(bench):
    model, workspace = configs.Gpt2(bench), bench.example("gpt2")
    on, off = (workspace.json("plan", *model.flags(), f"-optimize={flag}")["stats"] for flag in ("true", "false"))
    # In rows of the model's width: x is 1, and each layer has query 1, attended 1 and hidden 4. The most are live with x and hidden.
    row = 4 * model.shape["width"]
    unshared, most_live = row * (1 + 6 * model.shape["layers"]), row * 5
    given = unshared - min(on["bytes_saved"], off["device_bytes"] - on["device_bytes"])
    require(given >= most_live, "examples/gpt2.hcl no longer has the transients that this assumes")
    bench.report.compare("GPT-2: memory given to transients", given, "the most that is live at once", most_live, Within(1.25), "B", stats=[on, off])
