"""What later recordings must have in common with those that a model was trained on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from slimsvm.data.schema import Label
from slimsvm.errors import InputError
from slimsvm.limits import MOST_CHANNELS, MOST_SAMPLE_VALUES, MOST_SAMPLES


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The fields are those of `read_recordings_for`."""

    channels: tuple[str, ...]
    named: bool
    labels: tuple[Label, ...] | None
    rate: float | None
    group_column: str | None
    label_column: str | None


def channel_places(
    found: Sequence[str], wanted: Sequence[str], where: object, *, by_name: bool
) -> list[int]:
    """Where the `wanted` channels are among those `found`. Names match in any letter case."""
    if not by_name:
        if len(found) != len(wanted):
            raise InputError(f"{where} has {len(found)} channels, where {len(wanted)} are needed")
        return list(range(len(found)))
    places = {name.casefold(): at for at, name in enumerate(found)}
    places |= {name: at for at, name in enumerate(found)}
    for name in wanted:
        if name not in places and name.casefold() not in places:
            raise InputError(f"{where} has no channel {name!r}")
    return [places[name if name in places else name.casefold()] for name in wanted]


def check_amount(where: object, samples: int, channels: int) -> None:
    """Refuse recordings that have at least so many samples, if they are too many to hold."""
    if channels > MOST_CHANNELS:
        raise InputError(f"{where} has {channels:,} channels, and the limit is {MOST_CHANNELS}")
    if samples > MOST_SAMPLES or samples * channels > MOST_SAMPLE_VALUES:
        raise InputError(
            f"{where} has {samples:,} samples or more. The limits are {MOST_SAMPLES:,} samples, "
            f"and {MOST_SAMPLE_VALUES:,} for samples times channels: take a part"
        )
