"""The inverse of a symmetric matrix that gains and loses one row and column at a time.

Either change adds a rank-one term s z z' to the inverse. Up to DELAYED terms wait in a list and
are applied together, so that a matrix too large for the processor's cache is read once for all.
Everything at and past `size`, in the matrix and in the terms, is zero.
"""

from __future__ import annotations

from typing import NamedTuple

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import LANES, doubles, inline, inner, load, store, total, variable

DELAYED = 8
SIZE, WAITING = range(2)
"""Places in `Inverse.counts`: the rows in use, and the terms that wait."""
UNROLLED = 4
"""Terms, or rows of the matrix, that are taken in one pass."""


class Inverse(NamedTuple):
    """The inverse is `matrix` plus the sum of s z z' over the waiting terms."""

    matrix: Floats  # [capacity, capacity]
    terms: Floats  # [DELAYED, capacity] each z
    scales: Floats  # [DELAYED] each s
    counts: Ints  # [SIZE or WAITING]


@inner
def clear(inverse: Inverse) -> None:
    """Go back to a matrix of no rows."""
    size = inverse.counts[SIZE]
    stride = inverse.matrix.shape[1]
    for i in range(size):
        for j in range(0, size, LANES):
            store(inverse.matrix, i * stride + j, 0.0)
    _forget_terms(inverse)
    inverse.counts[SIZE] = 0


@inner
def _forget_terms(inverse: Inverse) -> None:
    for term in range(inverse.counts[WAITING]):
        inverse.scales[term] = 0.0
        for j in range(0, inverse.counts[SIZE], LANES):
            store(inverse.terms, term * inverse.terms.shape[1] + j, 0.0)
    inverse.counts[WAITING] = 0


@inner
def flush(inverse: Inverse) -> None:
    """Apply the waiting terms to the matrix."""
    matrix, z, s, counts = inverse
    size = counts[SIZE]
    stride = matrix.shape[1]
    for i in range(size):
        for t in range(0, counts[WAITING], UNROLLED):
            a, b = s[t] * z[t, i], s[t + 1] * z[t + 1, i]
            c, d = s[t + 2] * z[t + 2, i], s[t + 3] * z[t + 3, i]
            for j in range(0, size, LANES):
                at = t * stride + j
                row = load(z, at) * a + load(matrix, i * stride + j)
                row = load(z, at + 2 * stride) * c + (load(z, at + stride) * b + row)
                store(matrix, i * stride + j, load(z, at + 3 * stride) * d + row)
    _forget_terms(inverse)


@inner
def multiply_flushed(inverse: Inverse, vectors: Floats, count: int, out: Floats) -> None:
    """out[v] = matrix @ vectors[v] for the first `count` vectors, without the waiting terms."""
    matrix = inverse.matrix
    size = inverse.counts[SIZE]
    stride = matrix.shape[1]
    for v in range(count):
        for j in range(0, size + DELAYED, LANES):
            store(out, v * stride + j, 0.0)
    for i in range(0, size, UNROLLED):
        for v in range(count):
            a, b, c, d = vectors[v, i], vectors[v, i + 1], vectors[v, i + 2], vectors[v, i + 3]
            for j in range(0, size, LANES):
                at = i * stride + j
                row = load(matrix, at) * a + load(out, v * stride + j)
                row = load(matrix, at + 2 * stride) * c + (load(matrix, at + stride) * b + row)
                store(out, v * stride + j, load(matrix, at + 3 * stride) * d + row)


@inline
def _dot(a: Floats, row_a: int, b: Floats, row_b: int, size: int) -> float:
    result = doubles(0.0)
    for j in range(0, size, LANES):
        result = load(a, row_a * a.shape[1] + j) * load(b, row_b * b.shape[1] + j) + result
    value: float = total(result)
    return value


@inline
def _add_term(inverse: Inverse, term: int, factor: float, out: Floats, row: int) -> None:
    stride = out.shape[1]
    for j in range(0, inverse.counts[SIZE], LANES):
        scaled = load(inverse.terms, term * stride + j) * factor
        store(out, row * stride + j, scaled + load(out, row * stride + j))


@inline
def add_waiting(inverse: Inverse, vectors: Floats, v: int, out: Floats) -> None:
    """Complete out[v] from `multiply_flushed` with the terms that wait."""
    for term in range(inverse.counts[WAITING]):
        along = _dot(inverse.terms, term, vectors, v, inverse.counts[SIZE])
        _add_term(inverse, term, inverse.scales[term] * along, out, v)


@inner
def append(
    inverse: Inverse, vectors: Floats, v: int, products: Floats, corner: float, least_pivot: float
) -> None:
    """Border the matrix with vectors[v] and `corner`. A term's place must be vacant.

    `products` comes from `multiply_flushed`, with no flush since.
    """
    size = inverse.counts[SIZE]
    term = inverse.counts[WAITING]
    add_waiting(inverse, vectors, v, products)
    pivot = corner - _dot(vectors, v, products, v, size)
    stride = products.shape[1]
    for j in range(0, size, LANES):
        store(inverse.terms, term * stride + j, load(products, v * stride + j))
    inverse.terms[term, size] = -1.0
    inverse.scales[term] = 1 / max(pivot, least_pivot)
    inverse.counts[SIZE] = size + 1
    inverse.counts[WAITING] = term + 1


@inner
def remove(inverse: Inverse, k: int, solution: Floats) -> None:
    """Delete row and column k; the last takes their place. solution[0] stays a solution."""
    if inverse.counts[WAITING] == DELAYED:
        flush(inverse)
    matrix, z, s, counts = inverse
    last = counts[SIZE] - 1
    term = counts[WAITING]
    stride = matrix.shape[1]
    # With z the inverse's row k, the term -z z' / z[k] empties that row and column.
    for j in range(0, last + 1, LANES):
        store(z, term * stride + j, load(matrix, k * stride + j))
    for earlier in range(term):
        _add_term(inverse, earlier, s[earlier] * z[earlier, k], z, term)
    s[term] = -1 / z[term, k]
    _add_term(inverse, term, s[term] * solution[0, k], solution, variable(0))

    solution[0, k] = solution[0, last]
    solution[0, last] = 0.0
    for t in range(term + 1):
        z[t, k] = z[t, last]
        z[t, last] = 0.0
    for j in range(0, last + 1, LANES):
        store(matrix, k * stride + j, load(matrix, last * stride + j))
        store(matrix, last * stride + j, 0.0)
    for i in range(last):
        matrix[i, k] = matrix[i, last]
        matrix[i, last] = 0.0
    counts[SIZE] = last
    counts[WAITING] = term + 1
