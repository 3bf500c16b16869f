"""The peers as C, each behind `int entry(const float *readings)`, and their cost on a chip."""

import copy
import sys
from pathlib import Path

import emlearn
import m2cgen
import numpy as np
from sklearn.preprocessing import StandardScaler

from slimsvm.model.encoder import float_bits
from slimsvm.targets.c.emulator import Emulator
from slimsvm.targets.c.toolchain import link

np.seterr(all="warn", under="ignore")  # importing the peers makes underflow an error

MOST_NODES = 20_000
# The freestanding compiler has no C library. Its runtime supplies these functions.
HEADERS = {
    "math.h": '#define INFINITY __builtin_inff()\n#define NAN __builtin_nanf("")\n'
    "float expf(float); double exp(double); float logf(float), fabsf(float);\n"
    "#define tanhf(x) (x) /* never reached: the networks use ReLU */\n"
    "static inline double pow(double x, double two) { return x * x; }\n",
    "stdio.h": "#define fprintf(...) 0\n",
    "stdlib.h": "void abort(void);\n",
    "string.h": "#include <stddef.h>\nvoid *memcpy(void *, const void *, size_t);\n",
}
HEADERS = {name: f"#pragma once\n{text}" for name, text in HEADERS.items()}


def floats(name, values):
    return (
        f"static const float {name}[] = {{{', '.join(f'{v:.9e}f' for v in np.ravel(values))}}};\n"
    )


def scaled_entry(scaler, kind, call):
    standard = isinstance(scaler, StandardScaler)
    gain = 1 / scaler.scale_ if standard else scaler.scale_
    offset = -scaler.mean_ / scaler.scale_ if standard else scaler.min_
    return f"""{floats("gain", gain)}{floats("offset", offset)}
    int entry(const float *readings) {{
        {kind} x[{len(gain)}];
        for (int j = 0; j < {len(gain)}; j++) x[j] = readings[j] * gain[j] + offset[j];
        {call}
    }}"""


def vote(classes):
    if classes == 2:
        return "return score[0] >= 0;"
    return f"""int votes[{classes}] = {{0}}, best = 0;
        for (int i = 0, p = 0; i < {classes}; i++)
            for (int j = i + 1; j < {classes}; j++) votes[score[p++] > 0 ? i : j]++;
        for (int i = 1; i < {classes}; i++) if (votes[i] > votes[best]) best = i;
        return best;"""


def float_loop(pipeline):
    """The loop that CMSIS-DSP runs, extended to several classes with each kernel computed once."""
    svm = pipeline[-1]
    classes = len(svm.classes_)
    features = svm.support_vectors_.shape[1]
    tables = floats("vectors", svm.support_vectors_) + floats("weights", svm.dual_coef_.T)
    tables += floats("bias", svm.intercept_)
    tables += f"static const short sizes[] = {{{', '.join(map(str, svm.n_support_))}}};\n"
    body = f"""float score[{len(svm.intercept_)}];
        const float *v = vectors, *w = weights;
        for (int p = 0; p < {len(svm.intercept_)}; p++) score[p] = bias[p];
        for (int c = 0; c < {classes}; c++) for (int n = sizes[c]; n--;) {{
            float distance = 0;
            for (int j = 0; j < {features}; j++, v++) distance += (x[j] - *v) * (x[j] - *v);
            float k = expf({-svm._gamma:.9e}f * distance);
            for (int o = 0, p = c - 1; o < {classes}; p += o < c ? {classes} - 2 - o : 1, o++)
                if (o != c) score[p] += k * *w++;
        }}
        {vote(classes)}"""
    return "#include <math.h>\n" + tables + scaled_entry(pipeline[0], "float", body)


def m2cgen_code(pipeline):
    """pow(x, 2), which it calls for every difference, is given to it as one multiplication."""
    svm = pipeline[-1]
    sys_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(100_000)
    code = m2cgen.export_to_c(svm, function_name="scores")
    sys.setrecursionlimit(sys_limit)
    call = "score[0] = scores(x);" if len(svm.classes_) == 2 else "scores(x, score);"
    body = f"double score[{len(svm.intercept_)}]; {call} {vote(len(svm.classes_))}"
    return code + scaled_entry(pipeline[0], "double", body)


def forest_cost(forest, chip, rows):
    """emlearn's inline form, which takes float readings. Converting a forest of over MOST_NODES
    takes too long, so its first trees are built and their cost is scaled up."""
    part = copy.copy(forest)
    nodes = np.cumsum([t.tree_.node_count for t in forest.estimators_])
    part.n_estimators = max(1, int(np.sum(nodes <= MOST_NODES)))
    part.estimators_ = forest.estimators_[: part.n_estimators]
    code = emlearn.convert(part, method="inline", dtype="float").save(name="peer")
    code += f"int entry(const float *x) {{ return peer_predict(x, {forest.n_features_in_}); }}"
    return np.array(cost(code, chip, rows)) * forest.n_estimators / part.n_estimators


def network_cost(pipeline, chip, rows):
    code = emlearn.convert(pipeline[-1], method="loadable").save(name="peer")
    call = f"return peer_predict(x, {pipeline.n_features_in_});"
    return cost(code + scaled_entry(pipeline[0], "float", call), chip, rows, pipeline.predict(rows))


def mixture_cost(pipeline, chip, rows):
    """emlearn's Gaussian mixture, as a detector with a threshold on its score."""
    mixture = pipeline[-1]
    code = emlearn.convert(mixture).save(name="peer")
    call = f"""float chances[{mixture.n_components}], score;
        peer_score(x, {pipeline.n_features_in_}, chances, &score);
        return score < 0;"""
    return cost(code + scaled_entry(pipeline[0], "float", call), chip, rows)


def cost(code, chip, rows, expected=None):
    """Flash, and the mean instructions on the rows, whose classes must be as expected."""
    includes = "-I.", f"-I{Path(emlearn.__file__).parent}"
    image = link(chip.compiler, HEADERS | {"peer.c": code}, "-w", *includes, "-Wl,-e,entry")
    emulator = Emulator(image, chip.arm)
    classes, counts = np.array([emulator.count(row.tobytes()) for row in float_bits(rows)]).T
    assert expected is None or classes.tolist() == list(expected), "the peer's C answers wrongly"
    return image.flash_bytes, counts.mean()
