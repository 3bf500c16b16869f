"""What features cost to compute, when they share parts such as filters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.runtime.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Prices:
    """In bytes of flash, with the work of every sample counted as some bytes more."""

    own: float
    """Of every feature, for its tables."""
    needs: Bools
    """[feature, part] which parts each feature needs."""
    parts: Floats
    """[part] paid once, however many features need it."""

    def take(self, features: Ints) -> Prices:
        """Those of some features."""
        needed = self.needs[features].any(axis=0)
        return Prices(self.own, self.needs[features][:, needed], self.parts[needed])

    def total(self, features: Ints) -> float:
        """Of these features together."""
        return float(self.own * len(features) + self.needs[features].any(axis=0) @ self.parts)

    def saved(self, features: Ints) -> Floats:
        """For each of these features, what dropping it alone would save."""
        needs = self.needs[features]
        return np.asarray(self.own + needs @ np.where(needs.sum(axis=0) == 1, self.parts, 0))

    def added(self, features: Ints) -> Floats:
        """For every feature, what it would cost beside these."""
        return np.asarray(self.own + self.needs @ self.beside(features).parts)

    def beside(self, features: Ints) -> Prices:
        """The prices once these features are computed anyway."""
        unpaid = np.where(self.needs[features].any(axis=0), 0, self.parts)
        return Prices(self.own, self.needs, unpaid)
