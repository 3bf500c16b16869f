"""The kernels."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from slimsvm.data.geometry import squared_distances
from slimsvm.errors import InputError
from slimsvm.model.gaussian import Gaussian
from slimsvm.runtime.arrays import Floats

_MOST_DEGREE = 1000


class KernelKind(Enum):
    """The values are scikit-learn's names."""

    GAUSSIAN = "rbf"
    POLYNOMIAL = "poly"
    SIGMOID = "sigmoid"
    LINEAR = "linear"
    DISTANCE = "distance"
    """A Gaussian's exponent, for designs that take only one vector's. No SVM has it."""

    @classmethod
    def named(cls, name: str) -> KernelKind:
        """The kind with this name, scikit-learn's or the member's in lower case."""
        for kind in cls:
            if kind is not cls.DISTANCE and name in (kind.value, kind.name.lower()):
                return kind
        raise InputError(f"unknown kernel {name!r}: use rbf, poly or linear")


@dataclass(frozen=True)
class Kernel:
    """exp(-gamma |u - v|^2), (gamma u.v + coef0)^degree, tanh(gamma u.v + coef0), u.v, or
    |u - v|^2.

    Parameters
    ----------
    kind : Which of those.
    gamma, coef0, degree : The constants. Those that the kind does not use count for nothing.
    """

    kind: KernelKind
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 3

    def __post_init__(self) -> None:
        is_finite = 0 <= self.gamma < math.inf and math.isfinite(self.coef0)
        if not is_finite or self.degree not in range(_MOST_DEGREE + 1):
            raise InputError("the kernel's constants are out of range")

    def __call__(self, rows: Floats, vectors: Floats) -> Floats:
        """[row, vector] for `rows` [row, dimension] and `vectors` [vector, dimension]."""
        return self.against(vectors)(rows)

    def against(self, vectors: Floats) -> Callable[[Floats], Floats]:
        """The kernel as a function of the rows, with the vectors' share of the work done once."""
        if self.kind is KernelKind.DISTANCE:
            return lambda rows: squared_distances(rows, vectors)
        if self.kind is not KernelKind.GAUSSIAN:
            return lambda rows: self._of_products(rows @ vectors.T)
        return Gaussian(self.gamma, vectors)

    def _of_products(self, products: Floats) -> Floats:
        if self.kind is KernelKind.LINEAR:
            return products
        inner = self.gamma * products + self.coef0
        return np.tanh(inner) if self.kind is KernelKind.SIGMOID else inner**self.degree
