"""The peers as C, each behind `int entry(const float *readings)`, and their cost on a Cortex-M."""

from pathlib import Path

import numpy as np
from sklearn.preprocessing import StandardScaler

from slimsvm.model.encoder import float_bits
from slimsvm.targets.c.emulator import Emulator
from slimsvm.targets.c.toolchain import link

# The freestanding compiler has no C library. Its runtime supplies these functions.
HEADERS = {
    "math.h": '#define INFINITY __builtin_inff()\n#define NAN __builtin_nanf("")\n'
    "float expf(float); double exp(double); float logf(float), fabsf(float);\n",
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


def mixture_cost(pipeline, chip, rows):
    """emlearn's Gaussian mixture, as a detector with a threshold on its score."""
    with np.errstate():  # importing it makes underflow an error
        import emlearn

    mixture = pipeline[-1]
    code = emlearn.convert(mixture).save(name="peer")
    call = f"""float chances[{mixture.n_components}], score;
        peer_score(x, {pipeline.n_features_in_}, chances, &score);
        return score < 0;"""
    code += scaled_entry(pipeline[0], "float", call)
    return cost(code, chip.bundled_compiler, rows, flags=[f"-I{Path(emlearn.__file__).parent}"])


def cost(code, compiler, rows, expected=None, flags=()):
    """Flash, and the mean instructions on the rows, whose classes must be as expected."""
    image = link(compiler, HEADERS | {"peer.c": code}, "-w", "-I.", *flags, "-Wl,-e,entry")
    emulator = Emulator(image, arm=True)
    classes, counts = np.array([emulator.count(row.tobytes()) for row in float_bits(rows)]).T
    assert expected is None or classes.tolist() == list(expected), "the peer's C answers wrongly"
    return image.flash_bytes, counts.mean()
