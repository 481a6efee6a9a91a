"""The steps of the heat section in CuPy, or in NumPy where there is none."""

import numpy
from serve import serve

try:
    import cupy as arrays
except ImportError:
    arrays = numpy


def advance(field, steps, coefficient, kept=1.0, first_row=None):
    for _ in range(steps):
        around = arrays.zeros_like(field)
        around[1:] += field[:-1]
        around[:-1] += field[1:]
        around[:, 1:] += field[:, :-1]
        around[:, :-1] += field[:, 1:]
        field = kept * field + coefficient * (around - 4 * field)
        if first_row is not None:
            field[0] = first_row
    return field


def solve(source, target, first_steps, later_steps):
    """Saves the field after the first steps and three edits, and returns the library's name. It works in f64."""
    field = arrays.asarray(numpy.load(source)).astype(numpy.float64)
    kept = 1 - 2**-10
    field = advance(field, first_steps, 0.2)
    field = advance(field, later_steps, 0.1)
    field = advance(field, later_steps, 0.1, kept)
    field = advance(field, later_steps, 0.1, kept, first_row=1)
    arrays.save(target, field)
    return arrays.__name__


serve(solve)
