"""A model of recordings running on a simulated chip."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial

import numpy as np

from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.targets.c import simavr
from slimsvm.targets.c.answers import as_stored_samples
from slimsvm.targets.c.emulator import FEATURES, READINGS, RESULT, SCORES, STATE, Emulator
from slimsvm.targets.c.results import RESULT_32, RESULT_AVR, unpacked
from slimsvm.targets.c.toolchain import Image

STATE_SYMBOL = "state"
"""Each board's image has a state by this name, whose size is the compiler's own."""
_FEATURE_TYPE = np.dtype("<i4")


@dataclass(frozen=True, eq=False)
class StreamRun:
    """What a chip did with a stream.

    Parameters
    ----------
    answers : [decision, column] the sample's position, the result, the features and the scores.
    instructions : [sample] of each push.
    stack_bytes : The most that a push took.
    """

    answers: Ints
    instructions: Ints
    stack_bytes: int


class StreamBoard(ABC):
    """Pushes streams through a linked `image` of the model."""

    def __init__(self, model: IntegerModel, image: Image) -> None:
        self.model = model
        self.state_bytes = image.symbols[STATE_SYMBOL].size
        self.score_type = np.dtype(f"<i{model.head.score_type.bytes}")
        self.feature_bytes = _FEATURE_TYPE.itemsize * len(model.schema.features)
        self.score_bytes = self.score_type.itemsize * model.rule.score_count
        self.deepest = 0

    @abstractmethod
    def push(self, sample: bytes, position: int) -> tuple[list[int] | None, int]:
        """The decision's result, features and scores, if there is one; and the instructions.

        At `position` 0 it resets first. It keeps the most stack in `deepest`.
        """

    def _numbers(self, features: bytes, scores: bytes) -> list[int]:
        return [*np.frombuffer(features, _FEATURE_TYPE), *np.frombuffer(scores, self.score_type)]

    def run(self, samples: Floats) -> StreamRun:
        """Reset, and push each of the samples [sample, channel]."""
        answers = []
        instructions = []
        for position, sample in enumerate(as_stored_samples(self.model, samples)):
            answer, executed = self.push(sample.tobytes(), position)
            instructions.append(executed)
            if answer:
                answers.append([position, *answer])
        return StreamRun(np.array(answers, np.int64), np.array(instructions), self.deepest)


class EmulatedStreamBoard(StreamBoard):
    """In Unicorn. `arm` says whether the image is for a Cortex-M, and not RV32."""

    def __init__(self, model: IntegerModel, image: Image, arm: bool) -> None:
        super().__init__(model, image)
        self.emulator = Emulator(image, arm)
        self.emulator.start_counting()
        address = {name: symbol.address for name, symbol in image.symbols.items()}
        run = self.emulator.run
        self.call_reset = partial(run, address["model_reset"], STATE)
        self.call_push = partial(run, address["model_push"], STATE, READINGS, RESULT)
        self.call_detail = partial(run, address["model_detail"], STATE, FEATURES, SCORES)

    def push(self, sample: bytes, position: int) -> tuple[list[int] | None, int]:
        """The first push and the first to decide reach every function, so they give the stack."""
        emulator = self.emulator
        emulator.write(READINGS, sample)
        if position == 0:
            self.call_reset()
        assert self.model.front_end
        if position in (0, self.model.front_end.window - 1):
            state = emulator.read(STATE, self.state_bytes)
            self.deepest = max(self.deepest, emulator.stack_bytes(self.call_push))
            emulator.write(STATE, state)
        decided = self.call_push()
        instructions = emulator.instructions
        if not decided:
            return None, instructions
        self.call_detail()
        result = unpacked(emulator.read(RESULT, RESULT_32.itemsize), RESULT_32)
        features = emulator.read(FEATURES, self.feature_bytes)
        scores = emulator.read(SCORES, self.score_bytes)
        return [*result, *self._numbers(features, scores)], instructions


class AvrStreamBoard(StreamBoard):
    """In simavr, with front/avr_driver.c in the image."""

    # Where each part lies in the bytes that the driver sends. The features and scores follow.
    _RESULT = slice(0, RESULT_AVR.itemsize)
    _STACK = slice(_RESULT.stop, _RESULT.stop + 2)

    def __init__(self, model: IntegerModel, image: Image) -> None:
        super().__init__(model, image)
        self.simulator = simavr.Simulator(image)

    def push(self, sample: bytes, position: int) -> tuple[list[int] | None, int]:
        """The driver sends nothing unless there is a decision."""
        sent, instructions = self.simulator.run_row(bytes([position == 0]) + sample)
        if not sent:
            return None, instructions
        self.deepest = max(self.deepest, int.from_bytes(sent[self._STACK], "little"))
        rest = sent[self._STACK.stop :]
        numbers = self._numbers(rest[: self.feature_bytes], rest[self.feature_bytes :])
        return [*unpacked(sent[self._RESULT], RESULT_AVR), *numbers], instructions
