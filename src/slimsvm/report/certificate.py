"""A certificate as plain data."""

from __future__ import annotations

from typing import Any

import numpy as np

from slimsvm.precision.bounds import UNPROVEN, Certificate
from slimsvm.report.page import finite


def certificate_summary(certificate: Certificate) -> dict[str, Any]:

    return {
        "rows": len(certificate.row_bits),
        "proven_bits": certificate.proven_bits,
        "median_bits": int(np.median(certificate.row_bits)),
        "narrowest_format": certificate.narrowest_format,
        "proven_rows": certificate.proven_rows,
        "range_bounds": finite(certificate.range_bounds),
        "integer_proven_rows": certificate.integer_proven_rows,
        "integer_bound": finite(certificate.integer_bound),
        "row_bits": [None if bits == UNPROVEN else bits for bits in certificate.row_bits.tolist()],
    }
