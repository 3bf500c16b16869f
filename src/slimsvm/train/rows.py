"""Rows of the kernel matrix, computed on first use and kept in a cache of bounded size.

A row has one column per training point, then one per point that is only tested. Training points
are sorted by class and each class is padded to whole vectors, so a pair of classes is two spans.

The dual constraint makes the multipliers sum to zero, so a constant added to the kernel changes
nothing. Rows hold K - 1 for the Gaussian kernel and K - coef0^degree for the polynomial: at small
gamma, float32 then keeps the digits that tell points apart.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import (
    LANES,
    compiled,
    doubles,
    exp_minus,
    inline,
    inner,
    load,
    singles,
    store,
    variable,
)

GAUSSIAN = 0
"""The value of `degree` that selects the Gaussian kernel. The linear kernel has degree 1."""
FEATURE_STEP = 4
"""Points are padded with zero features to a multiple of this."""
FETCHES, SLOTS_USED = range(2)
"""Places in `KernelRows.counts`."""
GAMMA, COEF0 = range(2)
"""Places in `KernelRows.constants`."""


class KernelRows(NamedTuple):
    """The points, their kernel, and a cache with one *slot* for each row that it can hold."""

    points: Floats  # [column // LANES, feature, column % LANES]
    products: Floats  # [training column, column] distances or dot products; no rows if too large
    values: Floats  # [slot, column]
    diagonal: Floats  # [training column]
    slot: Ints  # [training column] where its row is, or -1
    owner: Ints  # [slot] whose row it holds
    last_use: Ints  # [slot]
    counts: Ints  # [FETCHES or SLOTS_USED]
    constants: Floats  # [GAMMA or COEF0]
    degree: int


@inner
def _product_row(points: Floats, degree: int, i: int, out: Floats, offset: int) -> None:
    blocks, features, _ = points.shape
    own_values = points[i // LANES, :, i % LANES]
    for block in range(blocks):
        # Summing in double precision keeps the matrix as near to definite as float32 allows.
        result = doubles(0.0)
        for first in range(0, features, FEATURE_STEP):
            part = singles(0.0)
            for feature in range(first, first + FEATURE_STEP):
                others = load(points, (block * features + feature) * LANES)
                own = own_values[np.uintp(feature)]
                if degree == GAUSSIAN:
                    part = part + (others - own) * (others - own)
                else:
                    part = part + others * own
            result = result + doubles(part)
        store(out, offset + block * LANES, singles(result))


@compiled
def fill_products(points: Floats, degree: int, out: Floats, first: int, last: int) -> None:
    """Squared distances, or dot products, of training columns first..last to every column."""
    for i in range(first, last):
        _product_row(points, degree, i, out, i * out.shape[1])


@inline
def _apply_kernel(rows: KernelRows, source: Floats, at: int, out: Floats, to: int, n: int) -> None:
    """Turn n distances or products, from source[at] on, into kernel values from out[to] on."""
    gamma, coef0 = rows.constants[GAMMA], rows.constants[COEF0]
    if rows.degree == GAUSSIAN:
        for j in range(0, n, LANES):
            store(out, to + j, exp_minus(load(source, at + j) * -gamma, 1.0))
        return
    for j in range(0, n, LANES):
        scaled = doubles(load(source, at + j)) * gamma
        # After n rounds, constant = coef0^(n + 1) and value = (scaled + coef0)^(n + 1) - constant.
        value = scaled
        constant = coef0
        for _ in range(rows.degree - 1):
            value = value * (scaled + coef0) + scaled * constant
            constant *= coef0
        store(out, to + j, singles(value))


@inner
def reset(rows: KernelRows, gamma: float) -> None:
    """Empty the cache and move to another gamma."""
    rows.constants[GAMMA] = gamma
    rows.counts[SLOTS_USED] = 0
    for i in range(len(rows.slot)):
        rows.slot[i] = -1
    for i in range(0, len(rows.slot), LANES):
        norm = doubles(0.0)
        if rows.degree != GAUSSIAN:
            for feature in range(rows.points.shape[1]):
                value = doubles(load(rows.points, i * rows.points.shape[1] + feature * LANES))
                norm = norm + value * value
        store(rows.values, i, singles(norm))
    _apply_kernel(rows, rows.values, variable(0), rows.values, variable(0), len(rows.slot))
    for i in range(0, len(rows.slot), LANES):
        store(rows.diagonal, i, load(rows.values, i))


@inner
def _compute(rows: KernelRows, i: int) -> None:
    slot = rows.counts[SLOTS_USED]
    if slot < len(rows.owner):
        rows.counts[SLOTS_USED] += 1
    else:
        slot = 0
        for other in range(len(rows.owner)):
            if rows.last_use[other] < rows.last_use[slot]:
                slot = other
        rows.slot[rows.owner[slot]] = -1
    rows.slot[i] = slot
    rows.owner[slot] = i
    width = rows.values.shape[1]
    if len(rows.products):
        _apply_kernel(rows, rows.products, i * width, rows.values, slot * width, width)
    else:
        _product_row(rows.points, rows.degree, i, rows.values, slot * width)
        _apply_kernel(rows, rows.values, slot * width, rows.values, slot * width, width)


@inline
def fetch(rows: KernelRows, i: int) -> int:
    """The slot of row i. The least recently used row gives way, so the last few stay valid."""
    if rows.slot[i] < 0:
        _compute(rows, i)
    slot: int = rows.slot[i]
    rows.counts[FETCHES] += 1
    rows.last_use[slot] = rows.counts[FETCHES]
    return slot


@inline
def add_rows(
    rows: KernelRows, columns: Ints, factors: Floats, count: int, spans: Ints, out: Floats
) -> None:
    """out[j] += sum over r of factors[r] K[columns[r], j], for j in the spans.

    Four rows go in one pass. Both lists need three spare entries after `count`.
    """
    values = rows.values
    width = values.shape[1]
    for spare in range(count, count + 3):
        columns[spare] = columns[max(count - 1, 0)]
        factors[spare] = 0.0
    for r in range(0, count, 4):
        a, b = fetch(rows, columns[r]) * width, fetch(rows, columns[r + 1]) * width
        c, d = fetch(rows, columns[r + 2]) * width, fetch(rows, columns[r + 3]) * width
        fa, fb, fc, fd = factors[r], factors[r + 1], factors[r + 2], factors[r + 3]
        for span in range(len(spans)):
            for j in range(spans[span, 0], spans[span, 1], LANES):
                one = doubles(load(values, a + j)) * fa + load(out, j)
                one = doubles(load(values, b + j)) * fb + one
                one = doubles(load(values, c + j)) * fc + one
                store(out, j, doubles(load(values, d + j)) * fd + one)
