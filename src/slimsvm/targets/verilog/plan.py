"""How a model's sums are laid out over lanes and clock cycles.

The projection, the distances and the scores are all one kind of work: a table of rows, each summed
against the same inputs. A lane sums one row, an input at a time. With fewer lanes than rows, the
inputs are kept and gone through again, in passes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.decision import Ties
from slimsvm.model.fields import signed_range
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.wide_model import WideModel
from slimsvm.runtime.arrays import Ints

MOST_LANES = 256
MOST_TABLE_BITS = 2**24
"""More than the block RAM of all but the largest FPGAs."""
DEFAULT_LANES, DEFAULT_CYCLES = 4, 200
"""By default, the fewest lanes up to that many which take a row in so many cycles."""


def _parts(count: int, size: int) -> int:
    return -(-count // size)


@dataclass(frozen=True, eq=False)
class Sums:
    """For each row of the table, the sum over inputs of input * entry, or (input - entry)^2."""

    table: Ints
    """[sum, input]. With `places`, [1, step]: one lane goes through all the sums' terms."""
    low: int
    high: int
    """Of an input."""
    lanes: int
    in_width: int = 1
    out_width: int = 1
    """Values in a beat."""
    entry_shift: int | None = None
    """For squared differences: the bits by which an entry is moved up first."""
    places: Ints | None = None
    """[step] which input each entry goes with."""
    lengths: Ints | None = None
    """[sum] how many steps each takes."""
    kept_inputs: int = 0

    @property
    def inputs(self) -> int:
        """In beats."""
        return self.kept_inputs or _parts(self.table.shape[1], self.in_width)

    @property
    def count(self) -> int:
        return len(self.table if self.lengths is None else self.lengths)

    @property
    def passes(self) -> int:
        return _parts(self.count, self.lanes)

    @property
    def buffered(self) -> bool:
        return self.passes > 1

    @property
    def beats(self) -> Ints:
        """[pass] how many go out."""
        sums = np.minimum(self.lanes, self.count - self.lanes * np.arange(self.passes))
        return np.asarray(-(-sums // self.out_width))

    @property
    def _pass_cycles(self) -> Ints:
        """A pass cannot end until a cycle after the last one's sums have left."""
        steps = self.inputs if self.lengths is None else self.lengths
        return np.asarray(np.maximum(steps, np.roll(self.beats, 1) + 1))

    @property
    def interval(self) -> int:
        return max(self.inputs, int(self._pass_cycles.sum()))

    @property
    def wait(self) -> int:
        """Cycles from the last input to the last sum, beyond the pipeline's depth."""
        first = self.inputs if self.lengths is None else int(self.lengths[0])
        reading = first + int(self._pass_cycles[1:].sum()) if self.buffered else 0
        return reading + int(self.beats[-1])

    @cached_property
    def words(self) -> Ints:
        """[step, lane, place in the beat]"""
        if self.lengths is not None:
            return self.table.reshape(-1, 1, 1)
        rows, columns = self.passes * self.lanes, self.inputs * self.in_width
        table = np.pad(
            self.table, ((0, rows - len(self.table)), (0, columns - self.table.shape[1]))
        )
        by_pass = table.reshape(self.passes, self.lanes, self.inputs, self.in_width)
        return by_pass.transpose(0, 2, 1, 3).reshape(-1, self.lanes, self.in_width)

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """Of every partial sum, for any inputs."""
        words, steps = self.words.astype(object), self.lengths
        ends = [
            words * end if self.entry_shift is None else (end - (words << self.entry_shift)) ** 2
            for end in (self.low, self.high)
        ]
        starts = np.arange(self.passes) * self.inputs if steps is None else np.cumsum(steps) - steps
        least, most = (
            np.add.reduceat(pick(pick(*ends), 0).sum(axis=2), starts)
            for pick in (np.minimum, np.maximum)
        )
        return int(least.min()), int(most.max())


def _evened(count: int, lanes: int) -> int:
    """The fewest lanes that take no more passes."""
    return _parts(count, _parts(count, lanes))


def _keeping_up(
    table: Ints, ends: tuple[int, int], cycles: int, most: int, in_width: int = 1
) -> Sums:
    """With the fewest lanes that are done in so many cycles, but no more than `most`."""
    passes = max(1, cycles // max(2, _parts(table.shape[1], in_width)))
    return Sums(table, *ends, _evened(len(table), min(most, _parts(len(table), passes))), in_width)


def _vector_sums(model: IntegerModel, ends: tuple[int, int], cycles: int, most: int) -> Sums:
    """Sums leave one a cycle, and must be gone before the next pass ends. If that is what holds
    the core up, several leave at once, each to its own kernel unit."""
    count, dimensions = model.vectors.shape
    room, shift = max(dimensions - 1, 1), model.vector_shift if model.by_distance else None
    single = Sums(model.vectors, *ends, _evened(count, min(most, room)), entry_shift=shift)
    if single.interval <= cycles or model.rule.vectors_per_class is not None or shift is None:
        return single
    width = _parts(lanes := _evened(count, most), room)
    return replace(single, lanes=_parts(lanes, width) * width, out_width=width)


def _votes(model: IntegerModel) -> Sums:
    """A pair's score has terms from two classes' vectors alone, so the table lists just those."""
    count, width = model.weights.shape
    # A pair without vectors still needs a step, so every pair gets one with a weight of zero.
    empty = np.setdiff1d(np.arange(model.rule.score_count), feeds := model.rule.feeds(count))
    feeds = np.r_[feeds.ravel(), empty]
    order = np.argsort(feeds, kind="stable")
    table = np.pad(model.weights.ravel(), (0, len(empty)))[None, order]
    places, lengths = np.minimum(order // width, count - 1), np.bincount(feeds)
    return Sums(
        table, 0, model.activation.largest, 1, places=places, lengths=lengths, kept_inputs=count
    )


@dataclass(frozen=True, eq=False)
class CorePlan:
    model: IntegerModel
    projection: Sums | None
    vectors: Sums
    weights: Sums | None
    """None for a linear model, whose vectors give the scores."""

    @classmethod
    def of(cls, model: IntegerModel, lanes: int | None = None) -> CorePlan:
        """No stage gets more than `lanes`, and none more than it needs to keep up."""
        _check_holds(model, lanes)
        if lanes is None:
            plans = [cls.of(model, lanes) for lanes in range(1, DEFAULT_LANES + 1)]
            return next((plan for plan in plans if plan.interval <= DEFAULT_CYCLES), plans[-1])
        codes, cycles = signed_range(model.encoder.code_bits), len(model.encoder.features)
        projection = weights = None
        if model.projection:
            cycles = _keeping_up(model.projection.matrix, codes, cycles, lanes).interval
        vectors = _vector_sums(model, codes, cycles, lanes)
        cycles = max(cycles, vectors.interval)
        if model.by_distance and model.rule.vectors_per_class is not None:
            weights = _votes(model)
        elif model.by_distance:
            kernel = 0, model.activation.largest
            weights = _keeping_up(model.weights.T, kernel, cycles, lanes, vectors.out_width)
        if model.projection:
            cycles = max(cycles, weights.interval if weights else 0)
            projection = _keeping_up(model.projection.matrix, codes, cycles, lanes)
        return cls(model, projection, vectors, weights)

    @property
    def lanes(self) -> int:
        return max(each.lanes for each in self.stages)

    @property
    def stages(self) -> list[Sums]:
        return [each for each in (self.projection, self.vectors, self.weights) if each]

    @property
    def interval(self) -> int:
        """Cycles from one row to the next, when neither port stalls."""
        return max(each.interval for each in self.stages)


def table_bits(model: IntegerModel) -> int:
    matrix = 0 if model.projection is None else 8 * model.projection.matrix.size
    return model.vectors.size * model.vector_bits + model.weights.size * model.weight_bits + matrix


def _check_holds(model: IntegerModel, lanes: int | None) -> None:
    if lanes is not None and not 1 <= lanes <= MOST_LANES:
        raise InputError(f"--lanes must be 1 to {MOST_LANES}, not {lanes}")
    cause = None
    if isinstance(model, WideModel) and not model.direct:
        cause = f"a {model.activation.kind.name.lower()} kernel in 60-bit arithmetic"
    elif model.rule.ties is Ties.CONFIDENCE:
        cause = "scikit-learn's break_ties"
    elif table_bits(model) > MOST_TABLE_BITS:
        cause = f"{table_bits(model):,} bits of tables (the limit is {MOST_TABLE_BITS:,})"
    if cause:
        raise InputError(
            f"the core cannot hold a model with {cause}. Shrink it first, with "
            "slimsvm design DATA --from MODEL --max-vectors N"
        )
