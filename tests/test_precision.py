"""Simulation against MPFR and ml_dtypes, and the bounds against exact arithmetic."""

import itertools
import math
from dataclasses import replace

import gmpy2
import ml_dtypes
import numba
import numpy as np
import pytest
from helpers import random_design, random_model
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import bound_violations, hostile_model, mpfr_context, oracle_scores, plain_model
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import slimsvm
from slimsvm import FixedFormat, FloatFormat
from slimsvm.lower.narrowest import GENEROUS
from slimsvm.model import adaptive
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.widths import Widths
from slimsvm.precision.arithmetic import round_array
from slimsvm.precision.bounds import certify
from slimsvm.precision.functions import activation
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.simd import LANES, LEAST_EXPONENT, load, singles, store
from slimsvm.studies.papers.lesser import paper_setup
from slimsvm.targets.probes import extreme_rows

SVM_KERNELS = [kind for kind in KernelKind if kind is not KernelKind.DISTANCE]
roundings = st.sampled_from(["nearest", "truncate"])
floats = st.builds(FloatFormat, st.integers(2, 53), st.just(11) | st.integers(2, 11), roundings)
formats = (
    floats | floats | st.builds(FixedFormat, st.integers(2, 53), st.integers(-2, 50), roundings)
)
cases = st.builds(
    hostile_model, st.integers(0, 10**6).map(np.random.default_rng), st.sampled_from(KernelKind)
)


@pytest.fixture(scope="module")
def iris():
    data, svm = paper_setup("iris")
    return svm.fit(data, Workers()), data.X


@pytest.mark.parametrize("precision", range(2, 54))
def test_a_real_model_matches_mpfr(iris, precision):
    model, X, fmt = iris[0], iris[1][::7], FloatFormat(precision)
    np.testing.assert_array_equal(slimsvm.simulate(model, X, fmt), oracle_scores(model, X, fmt))


@settings(max_examples=1500)
@given(cases, formats, st.none() | st.none() | floats)
def test_any_model_in_any_format_matches_the_oracle(case, fmt, accumulator):
    if isinstance(fmt, FixedFormat):
        accumulator = accumulator and replace(fmt, bits=53)
    np.testing.assert_array_equal(
        slimsvm.simulate(*case, fmt, accumulator), oracle_scores(*case, fmt, accumulator)
    )


def test_a_narrow_accumulator_rounds_once():
    model = plain_model(Kernel(KernelKind.LINEAR), np.ones((1, 2)), np.ones((1, 1)))
    scores = slimsvm.simulate(model, [[2.0**-70, 1 + 2.0**-8]], FloatFormat(24), FloatFormat(8))
    assert scores.tolist() == [1.0078125]


def near_ties(random, shape, places):
    """Numbers of two bits, one of them at a last place, and of sizes that doubles cannot add."""
    last = random.choice([0, 1, -1], shape) * 2.0 ** -random.choice(places, shape)
    return (1 + last) * random.choice([1, -1], shape) * 2.0 ** random.choice([0, 0, 1, -60], shape)


@pytest.mark.parametrize("kind", SVM_KERNELS)
def test_sums_on_and_beside_ties_match_the_oracle(kind):
    """Rounding twice shows only there, and random numbers never come so near."""
    random = np.random.default_rng(0)
    narrow_and_wide = [FloatFormat(bits) for bits in (2, 8, 24, 25, 26, 27, 52, 53)]
    others = [FloatFormat(8, 11, "truncate"), FloatFormat(11, 5), FixedFormat(40, 8)]
    for fmt, accumulator in itertools.product(narrow_and_wide + others, repeat=2):
        own = (getattr(each, "precision", 9) for each in (fmt, accumulator))
        places = [bits - less for bits in own for less in (0, 1)]
        vectors, weights, X = (near_ties(random, s, places) for s in ((3, 3), (3, 1), (20, 3)))
        model = plain_model(Kernel(kind, 1.0, 1.0, 2), vectors, weights)
        np.testing.assert_array_equal(
            slimsvm.simulate(model, X, fmt, accumulator),
            oracle_scores(model, X, fmt, accumulator),
            err_msg=f"{fmt} with {accumulator}",
        )


@pytest.mark.parametrize("rounding", ["nearest", "truncate"])
@pytest.mark.parametrize("precision", [3, 24, 47, 52, 53])
@pytest.mark.parametrize("kind", ["rbf", "sigmoid", "poly"])
def test_functions_are_correctly_rounded(kind, precision, rounding):
    random, fmt = np.random.default_rng(0), FloatFormat(precision, 11, rounding)
    x = -np.r_[
        10 ** random.uniform(-6, 2.9, 3000), 2.0 ** np.arange(-120, 12), 0, 745.1, 745.2, np.inf
    ]
    x = round_array(x if kind == "rbf" else x * random.choice([-1, 1], len(x)), fmt.grid)
    c = mpfr_context(fmt)
    function = {"rbf": c.exp, "sigmoid": c.tanh, "poly": lambda value: c.pow(value, 5)}[kind]
    expected = [float(function(gmpy2.mpfr(value))) for value in x.tolist()]
    np.testing.assert_array_equal(
        activation(x, Kernel(KernelKind(kind), degree=5), fmt.grid), expected
    )


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("float32", np.float32),
        ("float16", np.float16),
        ("bfloat16", ml_dtypes.bfloat16),
        ("e4m3fn", ml_dtypes.float8_e4m3fn),
        ("e5m2", ml_dtypes.float8_e5m2),
    ],
)
def test_named_formats_round_as_ml_dtypes_does(name, dtype):
    """On every float32 with 13 significant bits, which holds every tie, and on its neighbours."""
    bits = (np.arange(2**21, dtype=np.int64) << 11) + np.random.default_rng(0).integers(
        -1, 2, 2**21
    )
    with np.errstate(all="ignore"):
        values = bits.astype(np.uint32).view(np.float32)
        expected, values = values.astype(dtype).astype(np.float64), values.astype(np.float64)
    np.testing.assert_array_equal(round_array(values, FloatFormat.named(name).grid), expected)


@settings(max_examples=1500)
@given(cases, formats, st.none() | formats)
def test_no_bound_is_violated(case, fmt, accumulator):
    scores, bound = (f(*case, fmt, accumulator) for f in (slimsvm.simulate, slimsvm.error_bound))
    assert bound_violations(*case, scores, bound) == 0


@settings(max_examples=400)
@given(cases)
def test_the_bound_for_float64_covers_the_models_own_scores(case):
    model, X = case
    with np.errstate(all="ignore"):
        scores = model.scores(X)
    assert bound_violations(model, X, scores, slimsvm.error_bound(model, X, FloatFormat(53))) == 0


def test_the_bound_is_tight_and_infinite_on_overflow(iris):
    model, X = iris
    error = np.abs(slimsvm.simulate(model, X, FloatFormat(20)) - model.scores(X))
    assert slimsvm.error_bound(model, X, FloatFormat(20)).max() < 40 * error.max()
    assert np.isinf(slimsvm.error_bound(model, X * 1e3, FloatFormat.named("float16"))).all()


@pytest.mark.parametrize("shape", [{}, {"classes": 4, "votes": True}, {"classes": 3, "rank": 2}])
def test_a_certificate_holds(shape):
    model, X = random_model(Widths(), **shape)
    source, certificate = model.source, certify(model, X, Workers())
    for bits in range(2, 30):
        scores = slimsvm.simulate(source, X, FloatFormat(bits)).reshape(len(X), -1)
        assert (source.rule.decide(scores) == source.class_indices(X))[
            certificate.row_bits <= bits
        ].all()
    assert certificate.proven_bits < 22
    inside = np.random.default_rng(0).uniform(
        model.training_low, model.training_high, (500, X.shape[1])
    )
    bounds = slimsvm.error_bound(source, inside, FloatFormat.named("float16"))
    assert bounds.max() <= certificate.range_bounds["float16"] < 5


@pytest.mark.parametrize("counts", [(2, 3), (3, 1, 2)])
def test_a_designs_sums_on_and_beside_ties_match_the_oracle(counts):
    random = np.random.default_rng(0)
    design = random_design(random, counts, features=2, biased=True)
    plain = replace(design.input_map, centre=np.zeros(2), scale=np.ones(2), limit=None)
    tried = [FloatFormat(bits) for bits in (2, 8, 25, 26, 53)] + [FixedFormat(12, 8)]
    for fmt, accumulator in itertools.product(tried, repeat=2):
        places = [getattr(each, "precision", 9) for each in (fmt, accumulator)]
        vectors, weights, X = (near_ties(random, (n, 2), places) for n in (*[sum(counts)] * 2, 9))
        model = replace(design, input_map=plain, vectors=vectors, weights=weights)
        np.testing.assert_array_equal(
            slimsvm.simulate(model, X, fmt, accumulator), oracle_scores(model, X, fmt, accumulator)
        )


def test_a_vector_that_cannot_be_the_strongest_adds_no_error():
    random = np.random.default_rng(0)
    near, X, fmt = random_design(random), random.normal(size=(200, 5)), FloatFormat(12)
    with_far = replace(
        near,
        vectors=np.vstack([near.vectors, np.full(5, 1000.0)]),
        weights=np.vstack([near.weights, [-1, 0]]),
        rule=replace(near.rule, vectors_per_class=np.array([2, 4])),
    )
    bound = slimsvm.error_bound(near, X, fmt)
    np.testing.assert_array_equal(slimsvm.error_bound(with_far, X, fmt), bound)
    assert bound.max() < 20 * np.abs(slimsvm.simulate(near, X, fmt) - near.scores(X)).max()


def test_the_bound_covers_the_cancellation_in_a_designs_distances():
    random = np.random.default_rng(0)
    design, X = random_design(random, (2, 2, 2)), random.normal(size=(20, 5))
    moved = replace(design.input_map, offset=np.full(5, 1e7 / 3))
    model = replace(design, input_map=moved, vectors=design.vectors + moved.offset)
    bound = slimsvm.error_bound(model, X, FloatFormat(53))
    assert np.abs(model.scores(X) - design.scores(X)).max() > 1e-3
    assert bound_violations(model, X, model.scores(X), bound) == 0


@pytest.mark.parametrize(
    "shape",
    [{}, {"counts": (3, 1, 2), "biased": True}, {"counts": (2, 2, 2), "shared": True, "rank": 3}],
)
def test_a_designs_certificate_holds(shape):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 5))
    model = slimsvm.to_integer(random_design(random, **shape), X)
    source, certificate = model.source, certify(model, X, Workers())
    for bits in range(2, 24):
        scores = slimsvm.simulate(source, X, FloatFormat(bits)).reshape(len(X), -1)
        kept = source.rule.decide(scores) == source.class_indices(X)
        assert kept[certificate.row_bits <= bits].all()
    assert np.median(certificate.row_bits) < 10
    bounds = slimsvm.error_bound(source, X, FloatFormat.named("float16"))
    assert bounds.max() <= certificate.range_bounds["float16"] < 1

    rows = np.vstack([X, X * 1e40, extreme_rows(model, X, 100)])
    gap = np.abs(model.scores(rows) * model.score_unit - source.scores(rows))
    assert (gap <= slimsvm.error_bound(model, rows)).all()
    assert certificate.integer_proven_rows > 0.9 * len(X)


def test_certain_votes_need_only_the_winners_pairs():
    rule = DecisionRule(RuleKind.VOTES, 3, np.ones(3, int))
    scores = np.array([[2.0, 2, 0], [0, 2, 2], [2, -2, 2], [-2, -2, 0]])
    assert rule.certain(scores - 1, scores + 1).tolist() == [0, -1, 0, -1]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "widths", [Widths(), Widths(vector_bits=4), GENEROUS], ids=["8", "4", "16"]
)
@pytest.mark.parametrize(
    "shape", [{"knees": True}, {"classes": 4, "votes": True}, {"classes": 3, "rank": 2}]
)
def test_the_integer_bound_holds_with_saturation(shape, widths, seed):
    model, X = random_model(widths, seed=seed, **shape)
    rows = np.vstack([X, X * 3, X * 1e40, extreme_rows(model, X, 100)])
    gap = np.abs(model.scores(rows) * model.score_unit - model.source.scores(rows))
    bound = slimsvm.error_bound(model, rows)
    assert (gap <= bound).all()
    assert widths is not GENEROUS or bound[: len(X)].max() < 0.005


@pytest.mark.parametrize("shift", [1e5, 1e9])
@pytest.mark.parametrize("steps", [[MinMaxScaler], [MinMaxScaler, PCA], [PCA]])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "linear"])
def test_the_integer_bound_holds_against_scalers_that_round_otherwise(kernel, steps, shift):
    X, y = load_iris(return_X_y=True)
    X += shift
    made = (PCA(svd_solver="full") if step is PCA else step() for step in steps)
    fitted = make_pipeline(*made, SVC(kernel=kernel, decision_function_shape="ovo")).fit(X, y)
    source = slimsvm.from_sklearn(fitted)
    # The bound is about any integer model, so one for rows that float32 can tell apart will do.
    nearer = replace(source.input_map, centre=source.input_map.centre - shift + 1e5)
    integer = slimsvm.to_integer(replace(source, input_map=nearer), X - shift + 1e5)
    if shift > 1e5:
        integer = replace(integer, source=replace(integer.source, input_map=source.input_map))
    gap = np.abs(integer.scores(X) * integer.score_unit - fitted.decision_function(X))
    bound = slimsvm.error_bound(integer, X)
    assert (gap <= bound).all()
    assert np.median(bound / gap) < 2


@numba.njit
def single_precision_kernel(arguments, degree, values, doubts):
    for at in range(0, len(arguments), LANES):
        value, doubt = adaptive._activate(load(arguments, at), singles(0.0), singles(1.0), degree)
        store(values, at, value)
        store(doubts, at, doubt)


@pytest.mark.parametrize(
    ("degree", "exact"), [(adaptive.GAUSSIAN, np.exp), (adaptive.SIGMOID, np.tanh)]
)
def test_float32_exp_and_tanh_keep_within_a_quarter_of_their_allowance(degree, exact):
    """On every 499th float32 down to twice the floor, and on all near the ends of each octave."""
    octave_ends = np.float32(np.log(2) * np.arange(0.5, -LEAST_EXPONENT / np.log(2), 0.5))
    bits = np.r_[
        np.arange(0, np.float32(-2 * LEAST_EXPONENT).view(np.int32), 499),
        (octave_ends.view(np.int32)[:, None] + np.arange(-2000, 2000)).ravel(),
    ]
    arguments = -bits[len(bits) % LANES :].astype(np.int32).view(np.float32)
    values, doubts = np.empty((2, len(arguments)), np.float32)
    single_precision_kernel(arguments, degree, values, doubts)
    errors = np.abs(values - exact(arguments.astype(np.float64)))
    assert np.all(errors <= (doubts + adaptive.FLOOR) / 4)


def test_float32_leaves_a_cancelling_sum_of_degree_0_to_double():
    """Each order of adding these weights loses other ones, and every kernel value is exactly 1."""
    weights = np.r_[1.0, np.full(998, 2.0**-54), -1.0][:, None]
    model = plain_model(Kernel(KernelKind.POLYNOMIAL, degree=0), np.ones((1000, 1)), weights)
    model = replace(model, bias=-np.full(1, 2.0**-48))
    assert math.fsum([*weights[:, 0], *model.bias]) > 0  # in stored order, the sum is negative
    assert model.single_precision.certain_classes(np.ones((1, 1))).tolist() == [-1]


@settings(max_examples=400)
@given(st.integers(0, 10**6), st.sampled_from(SVM_KERNELS))
def test_float32_decides_only_what_double_would(seed, kind):
    model, X = hostile_model(np.random.default_rng(seed), kind, rows=60)
    # With this bias the first row is a tie, and the rows around it are very nearly so.
    X[:30] = X[0] * (1 + np.geomspace(1e-12, 1e-3, 30)[:, None])
    with np.errstate(all="ignore"):
        model = replace(model, bias=np.nan_to_num(model.bias - model.score_batch(X)[0]))
        expected = model.rule.decide(model.score_batch(X))
    quick = model.single_precision.certain_classes(X)
    assert ((quick == expected) | (quick < 0)).all()


def test_predict_is_mostly_float32_and_always_double(iris):
    model = iris[0]
    X = np.random.default_rng(0).uniform(0, 1, (60_000, 4)) * iris[1].max(axis=0)
    assert np.mean(model.single_precision.certain_classes(model.input_map(X)) < 0) < 0.01
    np.testing.assert_array_equal(
        model.predict(X), model.schema.labels_of((model.scores(X) >= 0) * 1)
    )


@pytest.mark.parametrize("arguments", [(1,), (54,), (8, 12), (8.5,), (8, 8, "up")])
def test_bad_formats(arguments):
    with pytest.raises(slimsvm.InputError, match="must be"):
        FloatFormat(*arguments)
