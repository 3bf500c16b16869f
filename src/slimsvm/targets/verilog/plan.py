"""How a model's sums are laid out over lanes and clock cycles.

The projection, dot products, distances and weighted sums are all one kind of work: a table of rows,
each summed against the same inputs. A lane sums one row, an input at a time. With fewer lanes than
rows, the inputs are kept and gone through again, in passes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slimsvm.errors import InputError, option
from slimsvm.model.decision import RuleKind, Ties
from slimsvm.model.fields import signed_range
from slimsvm.model.integer_kernels.exp_table import ExpTable
from slimsvm.model.integer_kernels.exponent import GaussianExponent
from slimsvm.model.integer_kernels.linear import Linear
from slimsvm.model.integer_kernels.table_gaussian import TableGaussian
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.likeliest import LikeliestRule
from slimsvm.model.probabilities import Softmax
from slimsvm.model.projection import MatrixProjection
from slimsvm.runtime.arrays import Ints

MOST_LANES = 256
MOST_TABLE_BITS = 2**24
"""More than the block RAM of all but the largest FPGAs."""
DEFAULT_LANES = 4
DEFAULT_CYCLES = 200
"""By default, the fewest lanes up to DEFAULT_LANES which take a row in so many cycles."""
_MATRIX_ENTRY_BITS = 8


def _parts(count: int, size: int) -> int:
    """How many parts of that size it takes to hold so many."""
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
    square_shift: int | None = None
    """If given, the inputs' summed squares move down by so many bits, and come off every sum."""
    places: Ints | None = None
    """[step] which input each entry goes with."""
    lengths: Ints | None = None
    """[sum] how many steps each takes."""
    kept_inputs: int = 0
    """With `places`, how many inputs there are."""

    @property
    def inputs(self) -> int:
        """In beats."""
        return self.kept_inputs or _parts(self.table.shape[1], self.in_width)

    @property
    def count(self) -> int:
        """How many sums there are."""
        return len(self.table if self.lengths is None else self.lengths)

    @property
    def passes(self) -> int:
        """How often the inputs are gone through."""
        return _parts(self.count, self.lanes)

    @property
    def buffered(self) -> bool:
        """Whether the inputs must be kept for further passes."""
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
        """Cycles from one row to the next."""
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
        words = self.words.astype(object)
        if self.entry_shift is None:
            terms = [words * end for end in (self.low, self.high)]
        else:
            terms = [(end - (words << self.entry_shift)) ** 2 for end in (self.low, self.high)]
        if self.lengths is None:
            starts = np.arange(self.passes) * self.inputs
        else:
            starts = np.cumsum(self.lengths) - self.lengths
        # A sum may stop at any step, so no term is relied on to cancel another.
        falls = np.minimum(np.minimum(*terms), 0).sum(axis=2)
        rises = np.maximum(np.maximum(*terms), 0).sum(axis=2)
        return int(np.add.reduceat(falls, starts).min()), int(np.add.reduceat(rises, starts).max())


def _evened(count: int, lanes: int) -> int:
    """The fewest lanes that take no more passes."""
    return _parts(count, _parts(count, lanes))


def _keeping_up(
    table: Ints, ends: tuple[int, int], *, cycles: int, most_lanes: int, in_width: int = 1
) -> Sums:
    """With the fewest lanes that are done in so many cycles, for inputs between the two `ends`."""
    steps = max(2, _parts(table.shape[1], in_width))
    passes = max(1, cycles // steps)
    lanes = min(most_lanes, _parts(len(table), passes))
    return Sums(table, *ends, lanes=_evened(len(table), lanes), in_width=in_width)


def _leaving_room(vectors: Ints) -> int:
    """Sums leave one a cycle, and so many can be gone before the next pass ends."""
    return max(int(vectors.shape[1]) - 1, 1)


def _vector_sums(model: IntegerModel, most_lanes: int) -> Sums:
    """Dot products with the vectors, which leave one a cycle."""
    lanes = _evened(len(model.vectors), min(most_lanes, _leaving_room(model.vectors)))
    return Sums(model.vectors, *signed_range(model.encoder.code_bits), lanes=lanes)


def _leaving_together(distances: Sums, most_lanes: int) -> Sums:
    """With more lanes, whose sums leave several at once, each to its own kernel unit."""
    lanes = _evened(distances.count, most_lanes)
    width = _parts(lanes, _leaving_room(distances.table))
    return replace(distances, lanes=_parts(lanes, width) * width, out_width=width)


def _votes(model: IntegerModel, largest_value: int) -> Sums:
    """A pair's score has terms from two classes' vectors alone, so the table lists just those."""
    vectors, weights_per_vector = model.weights.shape
    feeds = model.rule.feeds(vectors).ravel()
    # A pair without vectors still needs a step, so it gets one with a weight of zero.
    empty = np.setdiff1d(np.arange(model.rule.score_count), feeds)
    feeds = np.r_[feeds, empty]
    order = np.argsort(feeds, kind="stable")
    return Sums(
        np.pad(model.weights.ravel(), (0, len(empty)))[None, order],
        low=0,
        high=largest_value,
        lanes=1,
        places=np.minimum(order // weights_per_vector, vectors - 1),
        lengths=np.bincount(feeds),
        kept_inputs=vectors,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Exponents:
    """The order in which a kernel's exponents are found.

    Parameters
    ----------
    kernel : Its vectors are sorted by class.
    beats : [beat, place in the beat] which vector comes there.
    owners : [beat] the class of all its vectors.
    """

    kernel: GaussianExponent
    beats: Ints
    owners: Ints

    @classmethod
    def in_beats(cls, kernel: GaussianExponent, counts: Ints, width: int) -> Exponents:
        """So many to a beat, for `counts` [class] vectors.

        A class fills its last beat by repeating a vector, which leaves its largest as it is.
        """
        beats = []
        owners = []
        for owner, own in enumerate(np.split(np.arange(counts.sum()), np.cumsum(counts)[:-1])):
            filled = np.pad(own, (0, -len(own) % width), mode="edge")
            beats.append(filled.reshape(-1, width))
            owners += [owner] * len(beats[-1])
        return cls(kernel=kernel, beats=np.vstack(beats), owners=np.array(owners))


@dataclass(frozen=True, eq=False, kw_only=True)
class CorePlan:
    """The stages of a model's core.

    Parameters
    ----------
    model : What the core computes.
    projection : The matrix's sums, if there is one.
    vectors : The dot products with the vectors, or the distances to them.
    exponents : Only where a class's strongest vector gives its score.
    table, weights : The Gaussian and the weighted sums, only where the Gaussians are added up.
    bias : [score] added by the last stage.
    """

    model: IntegerModel
    projection: Sums | None = None
    vectors: Sums
    exponents: Exponents | None = None
    table: ExpTable | None = None
    weights: Sums | None = None
    bias: Ints

    @classmethod
    def of(cls, model: IntegerModel, lanes: int | None = None) -> CorePlan:
        """No stage gets more than `lanes`, and none more than it needs to keep up."""
        if lanes is None:
            plans = [cls.of(model, lanes) for lanes in range(1, DEFAULT_LANES + 1)]
            return next((plan for plan in plans if plan.interval <= DEFAULT_CYCLES), plans[-1])
        _check_holds(model, lanes)
        cycles = len(model.encoder.features)
        if not isinstance(model.projection, MatrixProjection):
            return _kernel_plan(model, cycles=cycles, most_lanes=lanes)

        # The later stages keep up with the fastest projection, which then slows to their pace.
        matrix = model.projection.matrix
        codes = signed_range(model.encoder.code_bits)
        cycles = _keeping_up(matrix, codes, cycles=cycles, most_lanes=lanes).interval
        plan = _kernel_plan(model, cycles=cycles, most_lanes=lanes)
        cycles = max(cycles, plan.interval)
        return replace(plan, projection=_keeping_up(matrix, codes, cycles=cycles, most_lanes=lanes))

    @property
    def lanes(self) -> int:
        """Those of the widest stage."""
        return max(each.lanes for each in self.stages)

    @property
    def stages(self) -> list[Sums]:
        """The sums that the core has, in order."""
        return [each for each in (self.projection, self.vectors, self.weights) if each]

    @property
    def interval(self) -> int:
        """Cycles from one row to the next, when neither port stalls."""
        return max(each.interval for each in self.stages)


def _gaussian_plan(
    model: IntegerModel, kernel: TableGaussian, *, cycles: int, most_lanes: int
) -> CorePlan:
    distances = replace(_vector_sums(model, most_lanes), entry_shift=kernel.vector_shift)
    if model.rule.kind is RuleKind.VOTES:
        weights = _votes(model, kernel.table.largest)
    else:
        if distances.interval > cycles:
            distances = _leaving_together(distances, most_lanes)
        weights = _keeping_up(
            model.weights.T,
            (0, kernel.table.largest),
            cycles=max(cycles, distances.interval),
            most_lanes=most_lanes,
            in_width=distances.out_width,
        )
    return CorePlan(
        model=model, vectors=distances, table=kernel.table, weights=weights, bias=model.bias
    )


def _exponent_plans(
    model: IntegerModel, kernel: GaussianExponent, most_lanes: int
) -> Iterator[CorePlan]:
    """One for each width of a beat and each number of lanes, from the least of both."""
    counts = model.rule.vectors_per_class
    assert counts is not None
    codes = signed_range(kernel.inputs.bits)
    squares_cancel = model.rule.is_by_sign and kernel.shares_sharpness
    square_shift = None if squares_cancel else kernel.square_shift
    for width in range(1, min(most_lanes, counts.max()) + 1):
        exponents = Exponents.in_beats(kernel, counts, width)
        table = kernel.vectors[exponents.beats.ravel()]
        for lanes in range(width, min(most_lanes, len(table)) + 1, width):
            products = Sums(table, *codes, lanes=lanes, out_width=width, square_shift=square_shift)
            yield CorePlan(model=model, vectors=products, exponents=exponents, bias=model.bias)


def _kernel_plan(model: IntegerModel, *, cycles: int, most_lanes: int) -> CorePlan:
    """The stages after the projection, which gives a point in so many cycles."""
    match model.kernel:
        case GaussianExponent() as kernel:
            plans = _exponent_plans(model, kernel, most_lanes)
            return min(plans, key=lambda plan: max(plan.interval, cycles))
        case TableGaussian() as kernel:
            return _gaussian_plan(model, kernel, cycles=cycles, most_lanes=most_lanes)
        case Linear(offsets=offsets):
            return CorePlan(model=model, vectors=_vector_sums(model, most_lanes), bias=offsets)
    raise _refusal(f"a {model.kernel.name.lower()} kernel in 60-bit arithmetic")


def table_bits(model: IntegerModel) -> int:
    """About how many bits the core's matrix, vectors, and their weights or settings take."""
    bits = model.vectors.size * model.vector_bits + model.weights.size * model.weight_bits
    if isinstance(model.kernel, GaussianExponent):
        for setting in (model.kernel.sharpness, model.kernel.offsets):
            bits += setting.size * int(setting.max()).bit_length()
    if isinstance(model.projection, MatrixProjection):
        bits += _MATRIX_ENTRY_BITS * model.projection.matrix.size
    return bits


def _refusal(cause: str) -> InputError:
    return InputError(
        f"the core cannot hold a model with {cause}. Shrink it first: design with "
        f"{option('given', flag='--from')} and {option('max_vectors')}"
    )


def _check_holds(model: IntegerModel, lanes: int) -> None:
    if not 1 <= lanes <= MOST_LANES:
        raise InputError(f"{option('lanes')} must be 1 to {MOST_LANES}, not {lanes}")
    if model.guard or model.rule.kind is RuleKind.NEAREST:
        asked = option("unknown" if model.guard else "anomaly")
        raise InputError(f"the core cannot hold a model designed with {asked}: export it as C")
    if isinstance(model.source.probabilities, Softmax) and model.rule.kind is RuleKind.VOTES:
        raise _refusal("temperature scaling, which breaks tied votes by the scores")
    if isinstance(model.rule, LikeliestRule):
        raise _refusal("a calibration that picks among three classes or more")
    if model.source.one_class and not isinstance(model.kernel, TableGaussian | Linear):
        raise InputError("the core cannot hold this one-class model's kernel: export it as C")
    if model.rule.ties is Ties.CONFIDENCE:
        raise _refusal("scikit-learn's break_ties")
    if table_bits(model) > MOST_TABLE_BITS:
        raise _refusal(f"{table_bits(model):,} bits of tables (the limit is {MOST_TABLE_BITS:,})")
