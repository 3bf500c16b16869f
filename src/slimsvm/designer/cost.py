"""What a model costs on the target. Each figure is measured when it is first asked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from slimsvm.designer.request import Request
from slimsvm.errors import MissingToolError
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.of_recordings import with_front_end
from slimsvm.runtime.arrays import Floats
from slimsvm.targets.c.chips import Chip, chip_named
from slimsvm.targets.c.measure import Measurement, measure


@dataclass(frozen=True, eq=False)
class Meter:
    """Gives the costs of models on one chip."""

    chip: Chip
    missing: MissingToolError | None
    """Why the chip's code cannot be built here, if it cannot."""
    rows: Floats
    """Ordinary readings or samples, on which instructions are counted."""
    front_end: FrontEnd | None = None
    """What computes the features, if the chip does."""

    @classmethod
    def for_request(cls, request: Request, rows: Floats) -> Meter:
        """Raises MissingToolError if a budget needs tools that are not installed."""
        return cls(chip_named(request.target), missing_tools(request), rows)

    def cost(self, model: IntegerModel) -> Cost:
        """The model's, with nothing measured yet."""
        return Cost(self.on_chip(model), self)

    def on_chip(self, model: IntegerModel) -> IntegerModel:
        """A model of rows, with as much of the front end as it needs."""
        return model if self.front_end is None else with_front_end(model, self.front_end)


class Cost:
    """A model's bytes, RAM and instructions."""

    def __init__(self, model: IntegerModel, meter: Meter) -> None:
        self._model = model
        self._meter = meter
        self._flash_bytes: int | None = None

    @cached_property
    def table_bytes(self) -> int:
        """Known without any tool, and never more than the flash."""
        return self._model.table_bytes

    @cached_property
    def fits(self) -> bool:
        """Whether the chip can hold the model at all."""
        return self._meter.chip.holds(self._model)

    @property
    def flash_bytes(self) -> int | None:
        """None without the chip's tools, or if the model does not fit on it."""
        # Not a cached_property, whose lock in Python 3.11 would let one model link at a time.
        if self._flash_bytes is None and self.fits and not self._meter.missing:
            self._flash_bytes = self._meter.chip.link(self._model).flash_bytes
        return self._flash_bytes

    @property
    def size(self) -> int:
        """What models are ranked by: flash where it can be measured, else the tables."""
        return self.flash_bytes or self.table_bytes

    @cached_property
    def measurement(self) -> Measurement:
        """RAM and instructions, from a simulator. This is the slow one."""
        return measure(self._model, self._meter.chip, self._meter.rows)


def missing_tools(request: Request) -> MissingToolError | None:
    """Why the target cannot be measured. Under a budget that needs it, that is raised."""
    try:
        _ = chip_named(request.target).compiler
    except MissingToolError as error:
        if request.flash or request.ram or request.max_instructions:
            raise MissingToolError(
                f"a budget for flash, RAM or instructions is measured: {error}"
            ) from error
        return error
    return None
