"""A chain of kernels as a CuPy user writes it: python cupy_chain.py capture SIZE SCALAR"""

from pathlib import Path

import cupy
import numpy
from serve import serve, timed

THREADS = 1024
add = cupy.RawKernel((Path(__file__).resolve().parent.parent / "kernels/chain.cu").read_text(), "add")
add.compile()
stream = cupy.cuda.Stream(non_blocking=True)


def capture(size, scalar):
    """The ms to capture the chain with one scalar edited, replay it once and have the result."""
    n, scalars = numpy.int32(THREADS), [numpy.float32(1)] * size
    scalars[size // 2] = numpy.float32(scalar)
    grid, block = (THREADS // 256,), (256,)

    def work():
        stream.begin_capture()
        for a in scalars:
            add(grid, block, (x, a, n))
        graph = stream.end_capture()
        graph.launch(stream)
        stream.synchronize()
        return graph, x.get()  # The graph is destroyed once the clock has stopped.

    with stream:
        x = cupy.zeros(THREADS, cupy.float32)
        ms, (_, result) = timed(work, stream.synchronize)
    assert (result == size - 1 + scalar).all(), result
    return ms


serve(capture)
