"""Designing again for each test fold."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import TYPE_CHECKING

from slimsvm.errors import BudgetError, InputError, option
from slimsvm.limits import MOST_TEST_FOLDS
from slimsvm.runtime.parallel import Workers

if TYPE_CHECKING:
    from slimsvm.evidence.findings import Trial

STAGE = "Designing without each test fold"


def check_test_folds(count: int, *, given: bool) -> None:
    """Raise InputError unless so many folds can be asked for. `given` is for a model to shrink."""
    if not isinstance(count, Integral) or not 2 <= count <= MOST_TEST_FOLDS:
        raise InputError(
            f"{option('test_folds')} must be a whole number from 2 to {MOST_TEST_FOLDS}, not "
            f"{count!r}"
        )
    if given:
        raise InputError(
            f"{option('test_folds')} cannot go with {option('given', flag='--from')}: the given "
            f"model may have been trained on the rows of any fold. Give new ones with "
            f"{option('test')}"
        )


def fold_trials(
    trial: Callable[[int, Workers], Trial], count: int, workers: Workers
) -> Iterator[Trial]:
    """The `trial` of each fold, made when it is asked for. A refusal says which fold it is of."""
    for number in range(count):
        workers.report(STAGE, number, count)
        try:
            yield trial(number, workers.silent())
        except (BudgetError, InputError) as error:
            fold = f"in fold {number + 1} of {option('test_folds', count)}"
            raise type(error)(f"{fold}, {error}") from error
    workers.report(STAGE, count, count)
