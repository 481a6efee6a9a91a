"""Memory that gplan shares with arrays in host memory, in both directions."""

import array
import ctypes
import gc
import math
import os
import struct
import weakref

import pytest
from conftest import ADDER, SUMMER, buffer, kernel, needs_cpu

import gplan

numpy = pytest.importorskip("numpy")

# A GPU reaches host memory too, if gplan has allocated it.
HOSTED = ADDER.replace("shape = [var.n]", 'shape = [var.n]\nmemory = "host"')
NUMPY_TYPES = {"f16": "f2", "f32": "f4", "f64": "f8", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "u8": "u1", "u16": "u2", "u32": "u4", "u64": "u8", "c64": "c8", "c128": "c16"}


@pytest.fixture(params=[numpy.from_dlpack, numpy.asarray], ids=["DLPack", "interface"])
def share(request):
    return request.param


def mapped_arenas():
    with open("/proc/self/maps") as maps:
        return sum("gplan-arena" in line for line in maps)


def test_an_array_is_the_buffers_memory(folder, share):
    folder.config(HOSTED)
    with gplan.open(folder) as ws:
        ws.apply()
        x = share(ws["x"])
        assert folder.json("status")["written"] == ["buffer.x"]
        x[1] = 10
        ws.replay()
        assert x.tolist() == folder.values() == [1, 11, 1, 1]
        ws.apply(reset=True)
        assert x.tolist() == [0] * 4 and folder.json("status")["written"] == ["buffer.x"]
    assert folder.json("status")["half_written"] == []


def test_every_type_and_shape_goes_both_ways(folder, share):
    shapes = {"matrix": (2, 3), "empty": (0, 3)}
    folder.config(*(buffer(name + type, type, list(shape), 'memory = "host"') for type in NUMPY_TYPES for name, shape in shapes.items()))
    with gplan.open(folder, private=True) as ws:
        ws.apply()
        for type, dtype in NUMPY_TYPES.items():
            for name, shape in shapes.items():
                want = (numpy.arange(math.prod(shape)) * (1 - 2j if dtype[0] == "c" else -1 if dtype[0] != "u" else 1)).astype(dtype).reshape(shape)
                ws[name + type].write(want)
                got = share(ws[name + type])
                assert (got.dtype, got.shape, got.tolist()) == (want.dtype, shape, want.tolist())
                assert ws[name + type].tolist() == want.ravel().tolist()


@pytest.mark.parametrize(("type", "values"), [("bf16", [1.5, -2.0**100, 0, 3]), ("f8e4m3", [448, -0.5, 2**-9, 0]), ("f8e5m2", [57344, -0.75, 2**-16, 0])])
def test_types_that_numpy_lacks_are_listed_and_refused(folder, type, values):
    folder.config(buffer("x", type, more=f'values = {values}\nmemory = "host"'))
    with gplan.open(folder, private=True) as ws:
        ws.apply()
        assert ws["x"].tolist() == values
        with pytest.raises(TypeError, match="DLPack"):
            numpy.asarray(ws["x"])


def test_an_array_outlives_its_buffer_and_no_other_gets_its_memory(folder, share):
    other = buffer("other", more='memory = "host"')
    folder.config(HOSTED, other)
    with gplan.open(folder) as ws:
        ws.apply()
        ws.replay()
        old = share(ws["x"])
        assert "no longer follow" in ws.plan({"n": 8}).warnings[0].reason and ws.plan({"a": 2}).warnings == []
        ws.apply({"n": 8}, approve=True)
        ws.replay(5)
    folder.config(other, buffer("later", more='fill = 9\nmemory = "host"'))
    folder.run("apply", "-auto-approve")
    assert old.tolist() == [1] * 4
    folder.run("destroy", "-auto-approve")
    assert old.tolist() == [1] * 4


def test_a_workspace_opens_again_while_old_arrays_live(folder, share):
    folder.config(HOSTED)
    arrays = []
    for count in 1, 2, 3:
        with gplan.open(folder) as ws:
            ws.apply()
            ws.replay()
            arrays.append(share(ws["x"]))
        assert [x[0] for x in arrays] == [count] * count


@pytest.mark.parametrize("owner_first", [False, True])
def test_memory_goes_with_the_last_of_owner_array_and_capsule(folder, share, owner_first):
    folder.config(HOSTED)
    gc.collect()
    before = mapped_arenas()
    ws = gplan.open(folder, private=True)
    ws.apply()
    held = [share(ws["x"]), ws["x"].__dlpack__(), ws["x"].__dlpack__(max_version=(1, 0))]
    if owner_first:
        ws.close()
    while held:
        assert mapped_arenas() > before
        held.pop()
    ws.close()
    assert mapped_arenas() == before


def test_python_exits_with_arrays_alive(folder):
    folder.config(HOSTED)
    program = """
        import numpy
        ws = gplan.open(".")
        ws.apply()
        x, capsule = numpy.from_dlpack(ws["x"]), ws["x"].__dlpack__()
        x += 5"""
    folder.python(program)
    assert folder.values() == [5] * 4 and folder.json("status")["half_written"] == []


@pytest.mark.parametrize("stream", [None, 0])
@needs_cpu
def test_an_array_of_a_symbol_follows_the_variable(folder, stream):
    folder.config(*(buffer(name, shape="[1]", more=f'program = program.p\nsymbol = "{name}"') for name in ("gain", "total")), kernel("k", "tally", "", 1))
    with gplan.open(folder) as ws:
        ws.apply()
        gain, total = (numpy.from_dlpack(ws[name]) for name in ("gain", "total"))
        gain[0], total[0] = 3, 100
        ws.replay(2, stream=stream)
        assert total[0] == 106


def test_an_outputs_file_gets_what_an_array_wrote_last(folder, share):
    folder.config(HOSTED, 'output "saved" {\nvalue = buffer.x\nfile = "x.bin"\n}\n')
    with gplan.open(folder) as ws:
        ws.apply()
        x = share(ws["x"])
        ws.outputs()
        x[:] = 8
        del x
    assert (folder.path / "x.bin").read_bytes() == struct.pack("4f", 8, 8, 8, 8)


def test_wrong_data_is_not_written(folder):
    folder.config(buffer("m", shape="[2, 3]", more="fill = 7"))
    with gplan.open(folder, private=True) as ws:
        ws.apply()
        for wrong in bytes(23), numpy.zeros(6), numpy.zeros(5, "f4"), numpy.zeros((3, 2), "f4"), numpy.zeros((3, 2), "f4").T, numpy.zeros(6, ">f4"), [0] * 6, "text":
            with pytest.raises(gplan.TensorError):
                ws["m"].write(wrong)
        assert ws["m"].tolist() == [7] * 6
        ws["m"].write(array.array("f", range(6)))
        assert ws["m"].read() == struct.pack("6f", *range(6))


@needs_cpu
def test_an_external_buffer_is_the_programs_memory(folder):
    folder.config(SUMMER, kernel("back", "add", "buffer.given, 1, 4"))
    first, second = numpy.arange(5, dtype="f4")[1:], array.array("f", [100] * 4)
    with gplan.open(folder, external={"given": first}) as ws:
        ws.apply()
        ws.replay()
        assert first.tolist() == [2, 3, 4, 5] and numpy.shares_memory(numpy.from_dlpack(ws["given"]), first)
        ws.bind(given=second)
        assert folder.json("plan")["strategy"] == "none"
        folder.run("replay")
        assert (ws["x"].tolist(), first[0], second[0]) == ([101, 102, 103, 104], 2, 101)


@needs_cpu
def test_a_tensor_lives_for_as_long_as_it_is_bound(folder):
    folder.config(SUMMER)
    with gplan.open(folder, private=True) as ws:
        watched = []
        for step in ws.apply, ws.replay:
            tensor = numpy.ones(4, "f4")
            watched.append(weakref.ref(tensor))
            ws.bind(given=tensor)
            del tensor
            step()
        assert [alive() is not None for alive in watched] == [False, True] and ws["x"].tolist() == [1] * 4
    assert watched[1]() is None


@needs_cpu
def test_a_numpy_scalar_keeps_its_value_while_it_is_bound(folder):
    folder.config(buffer("given", shape="[1]", more="external = true"))
    with gplan.open(folder, external={"given": numpy.float32(1)}, private=True) as ws:
        ws.apply()
        others = [numpy.full(1, 9, "f4") for _ in range(20)]  # which would take memory that was freed
        assert (ws["given"].tolist(), others[0][0]) == ([1], 9)


@needs_cpu
def test_a_bound_tensor_that_has_moved_on_is_not_given_out_as_the_buffer(folder):
    with gplan.open(folder, private=True) as first:
        first.apply()
        first.replay()
        folder.config(SUMMER)
        with gplan.open(folder, external={"given": first["x"]}, private=True) as second:
            second.apply()
            assert numpy.from_dlpack(second["given"]).tolist() == [1] * 4
            folder.config(buffer("x", "i32"))
            first.apply(approve=True)
            with pytest.raises(BufferError, match="bind it again"):
                numpy.from_dlpack(second["given"])
            assert second["given"].tolist() == [1] * 4


@needs_cpu
def test_a_wrong_tensor_is_refused_and_the_old_one_stays(folder):
    folder.config(SUMMER, buffer("more", more="external = true"), kernel("back", "add", "buffer.more, 1, 4"))
    given, more, frozen = numpy.ones(4, "f4"), numpy.ones(4, "f4"), numpy.ones(4, "f4")
    frozen.flags.writeable = False
    with gplan.open(folder, external={"given": given, "more": more}, private=True) as ws:
        ws.apply()
        for wrong, words in [
            ({"given": numpy.ones(4)}, "type"),
            ({"given": numpy.ones(5, "f4")}, "shape"),
            ({"given": numpy.ones(8, "f4")[::2]}, "contiguous"),
            ({"given": memoryview(bytearray(17))[1:].cast("f")}, "multiple"),
            ({"given": more}, "overlaps"),
            ({"given": numpy.from_dlpack(ws["x"])}, "own buffers"),
            ({"more": frozen}, "read-only"),
            ({"x": given}, "external = true"),
            ({"given": None}, "no array"),
        ]:
            with pytest.raises(gplan.TensorError, match=words):
                ws.bind(**wrong)
        with pytest.raises(gplan.NotFoundError):
            ws.bind(absent=given)
        ws.replay()
        assert (ws["x"].tolist(), more[0]) == ([1] * 4, 2)
        ws.bind(given=frozen)
        with pytest.raises(gplan.Error, match="read-only"):
            ws["given"].write(bytes(16))


@needs_cpu
def test_a_profile_leaves_a_read_only_tensor_alone(folder) -> None:
    # With a u64 buffer among its writes, the profile works in place and puts backups back.
    folder.config(SUMMER, buffer("seeds", "u64"), kernel("seed", "add", 'cast(buffer.seeds, "f32"), 1, 4'))
    numpy.save(folder.path / "given.npy", numpy.ones(4, "f4"))
    with gplan.open(folder, external={"given": numpy.load(folder.path / "given.npy", mmap_mode="r")}) as ws:
        ws.apply()
        folder.run("profile")
        ws.replay()
        assert ws["x"].tolist() == [1] * 4


@needs_cpu
def test_an_external_buffer_is_resized_with_its_tensor(folder):
    folder.config('variable "n" { default = 4 }\n', buffer("given", shape="[var.n]", more="external = true"), kernel("k", "add", "buffer.given, 1, var.n", 8))
    with gplan.open(folder, external={"given": numpy.zeros(4, "f4")}, private=True) as ws:
        ws.apply()
        with pytest.raises(gplan.TensorError, match=r"main.hcl:3: .* shape \[8\]"):
            ws.apply({"n": 8})
        larger = numpy.zeros(8, "f4")
        ws.apply({"n": 8}, external={"given": larger})
        ws.replay()
        assert larger.tolist() == [1] * 8


@needs_cpu
def test_a_table_follows_a_bound_tensor(folder):
    folder.config(buffer("given", more="external = true"), 'buffer "table" { records = [buffer.given] }\n')
    with gplan.open(folder, external={"given": numpy.zeros(4, "f4")}, private=True) as ws:
        ws.apply()
        before = ws["table"].tolist()
        ws.bind(given=numpy.zeros(4, "f4"))
        assert ws["table"].tolist() != before


@needs_cpu
def test_external_memory_goes_with_its_program(folder):
    folder.config(SUMMER, 'output "x" { value = buffer.x }\n')
    with gplan.open(folder, external={"given": numpy.ones(4, "f4")}) as ws:
        ws.apply()
        ws.replay()
    assert "buffer.given is external" in folder.run("replay", status=1).stderr
    assert folder.values() == [1] * 4 and folder.json("status")["half_written"] == []
    folder.run("snapshot", "-save", "s.safetensors")
    with gplan.open(folder) as ws:
        with pytest.raises(gplan.Error, match="bind"):
            ws.replay(stream=0)
        ws.bind(given=numpy.ones(4, "f4"))
        ws.replay()
        assert ws["x"].tolist() == [2] * 4


def test_nothing_grows_with_replays_exports_and_opens(folder):
    folder.config(HOSTED)

    def work():
        with gplan.open(folder) as ws:
            ws.apply()
            for _ in range(1000):
                ws.replay(10, stream=0)
                numpy.from_dlpack(ws["x"])
        # glibc would keep what each closed CUDA context freed, once for every thread that has made one.
        ctypes.CDLL(None).malloc_trim(0)
        with open("/proc/self/statm") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"), len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), mapped_arenas()

    readings = [work() for _ in range(10)]
    (memory, threads, *exact), (memory_after, threads_after, *exact_after) = readings[4], readings[-1]
    assert exact_after == exact and threads_after <= threads + 2 and memory_after < memory + (16 << 20), readings
