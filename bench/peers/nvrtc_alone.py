"""NVRTC with nothing around it: python nvrtc_alone.py build LIBRARY FILE.cu sm_90"""

import ctypes
from functools import cache
from pathlib import Path

from serve import serve, timed

load = cache(ctypes.CDLL)


def check(status):
    assert status == 0, f"NVRTC returned {status}"


def build(library, path, arch):
    """The ms from the source's text to its code."""
    nvrtc, source, program = load(library), Path(path).read_bytes(), ctypes.c_void_p()
    options = (ctypes.c_char_p * 1)(f"--gpu-architecture={arch}".encode())
    code = "CUBIN" if arch.startswith("sm_") else "PTX"

    def work():
        size = ctypes.c_size_t()
        check(nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"chain.cu", 0, None, None))
        check(nvrtc.nvrtcCompileProgram(program, 1, options))
        check(getattr(nvrtc, f"nvrtcGet{code}Size")(program, ctypes.byref(size)))
        check(getattr(nvrtc, f"nvrtcGet{code}")(program, ctypes.create_string_buffer(size.value)))

    ms, _ = timed(work)
    check(nvrtc.nvrtcDestroyProgram(ctypes.byref(program)))
    return ms


serve(build)
