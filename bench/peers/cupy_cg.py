"""CuPy's conjugate gradient on the system of examples/cg.hcl: python cupy_cg.py solve SIDE 1e-8"""

import inspect
from functools import cache

import cupy
import cupyx.scipy.sparse
import numpy
import scipy.sparse
from cupyx.scipy.sparse.linalg import cg
from serve import serve, timed


@cache
def system(side):
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    matrix = scipy.sparse.csr_matrix(scipy.sparse.kronsum(line, line))
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return cupyx.scipy.sparse.csr_matrix(matrix), cupy.asarray(numpy.ones(side * side))


def solve(side, tolerance):
    matrix, b = system(side)
    keyword = "rtol" if "rtol" in inspect.signature(cg).parameters else "tol"  # Older versions have only tol.
    ms, (x, unfinished) = timed(lambda: cg(matrix, b, **{keyword: float(tolerance)}), cupy.cuda.runtime.deviceSynchronize)
    assert unfinished == 0
    return {"ms": ms, "residual": float(cupy.linalg.norm(b - matrix @ x) / cupy.linalg.norm(b))}


serve(solve)
