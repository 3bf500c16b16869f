"""What the user asks of a design."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from typing import Any

from slimsvm.data.noise import check_levels
from slimsvm.designer.priorities import ByClass, Priorities, parse_share
from slimsvm.errors import InputError, option
from slimsvm.limits import MOST_OPEN_WINDOWS, MOST_WINDOW

DEFAULT_MAX_LOSS = 0.5
DEFAULT_FALSE_ALARMS = 0.01
MOST_FALSE_ALARMS = 0.5
_SIZE = re.compile(r"(\d{1,9}\.?\d*|\.\d+) *(?:([km])i?)?(?:b|bytes?)?", re.I)
_DURATION = re.compile(r"(\d{1,9}\.?\d*|\.\d+) *(m?s)?")
_UNITS = {"": 1, "k": 1024, "m": 1024**2}


def parse_bytes(size: int | str | None) -> int | None:
    """A size such as 900, "900B", "1.5kB", "2k" or "1MB", in bytes. 1 kB is 1024 bytes."""
    if not isinstance(size, str):
        return size
    match = _SIZE.fullmatch(size.strip())
    if not match:
        raise InputError(f"{size!r} is not a size: write it as 900, 900B or 2kB")
    number, unit = match.groups(default="")
    return int(float(number) * _UNITS[unit.lower()])


@dataclass(frozen=True)
class Duration:
    """A window or a hop, as it was given."""

    name: str
    """Of its option."""
    amount: float
    in_seconds: bool = False

    @classmethod
    def parse(cls, name: str, given: int | str | None) -> Duration | None:
        """From samples, or text such as "128", "2.5s" or "400ms". "auto" gives None."""
        if given is None or (name, given) == ("window", "auto"):
            return None
        match = _DURATION.fullmatch(str(given).strip())
        if not match or not float(match[1]) or not (match[2] or match[1].isdecimal()):
            auto = ", or as auto" if name == "window" else ""
            raise InputError(
                f"{option(name, given)}: give it in samples, such as 128, or with a unit, such as "
                f"2.5s or 400ms{auto}"
            )
        if not match[2]:
            return cls(name, int(match[1]))
        return cls(name, float(match[1]) / (1000 if match[2] == "ms" else 1), in_seconds=True)

    def samples(self, rate: float | None) -> int:
        """At a rate in Hz, which a duration in seconds needs."""
        if not self.in_seconds:
            return int(self.amount)
        if rate is None:
            raise InputError(
                f"{option(self.name)} is in seconds, but the rate of the samples is not known: "
                f"give {option('rate')}"
            )
        return max(1, round(self.amount * rate))


def _rate(name: str, given: float | str | None) -> float | None:
    """Of ordinary inputs that are turned away."""
    rate = None if given is None else parse_share(name, given)
    if rate and rate > MOST_FALSE_ALARMS:
        raise InputError(
            f"{option(name)} is the share of ordinary inputs to turn away, and {rate:.0%} is most "
            f"of them: give at most {MOST_FALSE_ALARMS:.0%}"
        )
    return rate


@dataclass(frozen=True, kw_only=True)
class Request:
    """Without a budget, the smallest model within `max_loss` points of the reference SVM is
    chosen. With budgets, the most accurate inside all of them, which must also meet `max_loss`
    if that is given."""

    max_loss: float | None = None
    flash: int | None = None
    """In bytes."""
    ram: int | None = None
    """In bytes, of state and stack."""
    max_vectors: int | None = None
    max_instructions: int | None = None
    target: str = "cortex-m0"
    priorities: Priorities = field(default_factory=Priorities)
    unknown: float | None = None
    """The share of ordinary inputs that may be turned away as unknown, if any are to be."""
    false_alarms: float | None = None
    """For a one-class model, and only for that: the share of normal inputs called anomalies."""
    seed: int = 0
    snr: float | None = None
    """With `adc_bits`, the noise that the sensor will add, to train and choose for."""
    adc_bits: int | None = None
    window: Duration | None = None
    """Of recordings. None to choose one."""
    windowed: bool = False
    """A window was asked for, so that even a labelled table is read as recordings."""
    hop: Duration | None = None
    """From one decision to the next. By default, the window."""

    @classmethod
    def parse(
        cls,
        *,
        flash: int | str | None = None,
        ram: int | str | None = None,
        window: int | str | None = None,
        hop: int | str | None = None,
        class_weight: ByClass = None,
        min_recall: ByClass = None,
        unknown: float | str | None = None,
        anomaly: bool = False,
        false_alarms: float | str | None = None,
        **plain: Any,
    ) -> Request:
        """From options as `slimsvm.design` takes them. The `plain` ones are fields already."""
        if anomaly and false_alarms is None:
            false_alarms = DEFAULT_FALSE_ALARMS
        if false_alarms is not None and not anomaly:
            raise InputError(
                f"{option('false_alarms')} goes with {option('anomaly', True)}. For a classifier, "
                f"give {option('unknown')} or {option('min_recall')}"
            )
        return cls(
            flash=parse_bytes(flash),
            ram=parse_bytes(ram),
            window=Duration.parse("window", window),
            windowed=window is not None,
            hop=Duration.parse("hop", hop),
            priorities=Priorities.parse(class_weight, min_recall),
            unknown=_rate("unknown", unknown),
            false_alarms=_rate("false_alarms", false_alarms),
            **plain,
        )

    @property
    def anomaly(self) -> bool:
        """Whether a one-class model is asked for."""
        return self.false_alarms is not None

    def __post_init__(self) -> None:
        if self.anomaly and (self.unknown or self.priorities):
            raise InputError(
                f"{option('anomaly', True)} learns no classes, so {option('unknown')}, "
                f"{option('class_weight')} and {option('min_recall')} cannot go with it"
            )
        if self.unknown and self.priorities.recalls:
            raise InputError(
                f"{option('unknown')} turns away rows of every class, and of a rare one most, "
                f"so {option('min_recall')} could not be kept beside it. Give one of the two"
            )
        if self.max_loss is not None and not 0 <= self.max_loss < math.inf:
            raise InputError(f"{option('max_loss')} must be 0 or more points, not {self.max_loss}")
        for name, value in self.budgets.items():
            if value < 1:
                raise InputError(f"{option(name)} must be at least 1, not {value}")
        check_levels(self.snr, self.adc_bits)
        if self.seed < 0:
            raise InputError(f"{option('seed')} must be 0 or more, not {self.seed}")

    def check_window(self, rate: float | None) -> None:
        """Refuse a window or a hop that cannot be had with samples at this rate."""
        hop = self.hop.samples(rate) if self.hop else None
        if self.window is None:
            return
        window = self.window.samples(rate)
        if window > MOST_WINDOW:
            raise InputError(f"a window of {window:,} samples is past the limit of {MOST_WINDOW:,}")
        if hop and hop * MOST_OPEN_WINDOWS < window:
            raise InputError(
                f"{option('hop')} must be at least {math.ceil(window / MOST_OPEN_WINDOWS):,} "
                f"samples: at most {MOST_OPEN_WINDOWS} windows can be open at a time"
            )

    @property
    def budgets(self) -> dict[str, int]:
        """Those that are given, by their options' names."""
        budgets = {
            "flash": self.flash,
            "ram": self.ram,
            "max_vectors": self.max_vectors,
            "max_instructions": self.max_instructions,
        }
        return {name: value for name, value in budgets.items() if value is not None}

    @property
    def allowed_loss(self) -> float | None:
        """In points. None under a budget alone."""
        if self.max_loss is None and not self.budgets:
            return DEFAULT_MAX_LOSS
        return self.max_loss

    @property
    def is_noisy(self) -> bool:
        """Whether the model is to be trained and chosen for added noise."""
        return self.snr is not None or self.adc_bits is not None
