"""The simulated score, written again with MPFR and with exact fractions."""

from fractions import Fraction
from itertools import islice

import gmpy2
import numpy as np
from helpers import summing_rule

from slimsvm.data.schema import Schema, numbered_features
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.precision.formats import FixedFormat

EXACT = gmpy2.context(precision=600)


def mpfr_context(fmt):
    bias = 2 ** (fmt.exponent_bits - 1) - 1
    mode = gmpy2.RoundToZero if fmt.rounding == "truncate" else gmpy2.RoundToNearest
    limits = {"emax": bias + 1, "emin": 3 - bias - fmt.precision, "subnormalize": True}
    return gmpy2.context(precision=fmt.precision, round=mode, **limits)


class FixedContext:
    """The operations of an MPFR context, in saturating fixed point."""

    def __init__(self, fmt):
        self.fmt = fmt

    def __getattr__(self, operation):
        def rounded(*operands):
            scale, top = Fraction(2) ** self.fmt.fraction_bits, 2 ** (self.fmt.bits - 1)
            result = getattr(EXACT, operation)(*operands)
            if operation == "tanh" and abs(result) == 1:  # it never quite gets there
                result = EXACT.mul(result, EXACT.sub(1, 2.0**-200))
            steps = (
                Fraction(*map(int, result.as_integer_ratio())) * scale
                if abs(result) > 1e-200
                else 0
            )
            steps = int(steps) if self.fmt.rounding == "truncate" else round(steps)
            return gmpy2.mpfr(float(max(-top, min(top - 1, steps)) / scale))

        return rounded


def context(fmt):
    return FixedContext(fmt) if isinstance(fmt, FixedFormat) else mpfr_context(fmt)


def largest(values):
    """NaN if any of them is."""
    return max(values, key=lambda value: (gmpy2.is_nan(value), value))


def score_of(model, point, c, sums):
    """One row's scores, in the documented order. `c` and `sums` are contexts."""

    def given(value):
        return c.mul(gmpy2.mpfr(float(value)), 1)

    kernel, x, values = model.kernel, [given(value) for value in point], []
    for vector in model.vectors:
        q = gmpy2.mpfr(0)
        for v, own in zip(map(given, vector), x, strict=True):
            if kernel.kind in (KernelKind.GAUSSIAN, KernelKind.DISTANCE):
                v = own = c.sub(v, own)
            q = sums.add(q, c.mul(v, own))
        if kernel.kind is KernelKind.GAUSSIAN:
            q = c.exp(c.mul(-float(given(kernel.gamma)), q))
        elif kernel.kind not in (KernelKind.LINEAR, KernelKind.DISTANCE):
            q = c.add(c.mul(given(kernel.gamma), q), given(kernel.coef0))
            q = c.tanh(q) if kernel.kind is KernelKind.SIGMOID else c.pow(q, kernel.degree)
        values.append(q)

    if model.rule.kind is RuleKind.STRONGEST:
        exponents = iter(
            sums.add(given(height), c.mul(given(factor), q))
            for (factor, height), q in zip(model.weights, values, strict=True)
        )
        best = [largest(islice(exponents, count)) for count in model.rule.vectors_per_class]
        best = [sums.sub(best[1], best[0])] if len(best) == 2 else best
        return [sums.add(own, given(bias)) for own, bias in zip(best, model.bias, strict=True)]

    terms = [[(v, s) for v in range(len(values))] for s in range(len(model.bias))]
    if model.rule.kind is RuleKind.VOTES:
        owner = np.repeat(np.arange(model.rule.classes), model.rule.vectors_per_class)
        terms = [
            [(v, j - 1 if owner[v] == i else i) for v in range(len(values)) if owner[v] in (i, j)]
            for i, j in zip(*np.triu_indices(model.rule.classes, 1), strict=True)
        ]
    scores = []
    for own, bias in zip(terms, model.bias, strict=True):
        total = gmpy2.mpfr(0)
        for v, column in own:
            total = sums.add(total, c.mul(given(model.weights[v, column]), values[v]))
        scores.append(sums.add(total, given(bias)))
    return scores


def oracle_scores(model, X, fmt, accumulator=None):
    c, sums = context(fmt), context(accumulator or fmt)
    return model.shaped(np.array([score_of(model, x, c, sums) for x in model.input_map(X)], float))


def plain_model(kernel, vectors, weights):
    """Two classes, no bias, and rows taken as they are."""
    features = vectors.shape[1]
    return KernelModel(
        Schema(numbered_features(features), (0, 1)),
        InputMap(np.arange(features), np.zeros(features), np.ones(features)),
        kernel,
        vectors,
        weights,
        np.zeros(1),
        summing_rule(2),
    )


def hostile_model(random, kind, rows=8):
    """A small model and rows, with cancellation, huge weights or far inputs by turns."""
    classes, features, count = random.integers(2, 5), random.integers(1, 6), random.integers(1, 8)
    rule = summing_rule(int(classes))
    if classes > 2 and random.random() < 0.6:
        owners = np.bincount(random.integers(classes, size=count), minlength=classes)
        rule = DecisionRule(RuleKind.VOTES, int(classes), owners)
    if kind is KernelKind.DISTANCE:
        rule = DecisionRule(RuleKind.STRONGEST, int(classes), random.integers(1, 4, classes))
        count = rule.vectors_per_class.sum()
    unit = 10.0 ** random.choice([0, 0, 0, -3, 2, -20, -158])
    vectors = (random.normal(size=(count, features)) + random.choice([0, 0, 100])) * unit
    weights = random.normal(size=(count, rule.weights_per_vector)) * 10.0 ** random.choice(
        [0, 0, 8, -8]
    )
    if kind is KernelKind.DISTANCE and random.random() < 0.7:  # as in a design, they fall off
        weights[:, 0] = -np.abs(weights[:, 0])
    if random.random() < 0.3 and count > 1:  # two vectors that all but cancel
        vectors[1], weights[1] = vectors[0] * (1 + 1e-5), -weights[0]
    if random.random() < 0.3:  # some vectors, and the rows beside them, lie far from the others
        vectors[random.random(count) < 0.4, 0] += unit * 10.0 ** random.choice([2, 4, 9, 30])
    X = vectors[random.integers(count, size=rows)]
    X = X + random.normal(size=X.shape) * unit * 10.0 ** random.choice([0, 0, -9, 1.3], (rows, 1))
    if random.random() < 0.3:  # short numbers make exact ties
        vectors, X = np.round(vectors * 8) / 8, np.round(X * 8) / 8
    gamma = random.choice([0.5, random.random(), 1e-6, 1 / max(unit, 1e-100) ** 2])
    model = KernelModel(
        Schema(numbered_features(features), tuple(range(classes))),
        InputMap(np.arange(features), np.zeros(features), np.ones(features)),
        Kernel(kind, float(gamma), float(random.choice([0, 1, -0.7])), int(random.integers(0, 6))),
        vectors,
        weights,
        random.normal(size=rule.score_count) * random.integers(2),
        rule,
    )
    return model, X


def bound_violations(model, X, simulated, bound):
    """How many scores lie farther from the exact ones than their bounds."""
    exact = [score for x in model.input_map(X) for score in score_of(model, x, EXACT, EXACT)]
    triples = zip(simulated.ravel().tolist(), exact, bound.ravel().tolist(), strict=True)
    return sum(
        limit != np.inf and not EXACT.abs(EXACT.sub(got, true)) <= limit
        for got, true, limit in triples
    )
