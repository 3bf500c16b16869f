"""A front end's share of a model file, written and read.

Signals lie in one flat list, and name their sources by earlier positions in it.
"""

from __future__ import annotations

from typing import Any

from slimsvm.errors import InputError
from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.front.pointwise import BelowZero, Difference, Negative, Opposed, Size
from slimsvm.model.front.sampler import Sampler
from slimsvm.model.front.signals import Channel, Signal
from slimsvm.model.front.stateful import Previous, Resonance, Smooth, Thinned
from slimsvm.model.stored import Stored, taking_all

KINDS: dict[str, type[Signal]] = {
    kind.kind: kind
    for kind in (
        Channel,
        Smooth,
        Thinned,
        Previous,
        Resonance,
        Difference,
        Negative,
        Size,
        BelowZero,
        Opposed,
    )
}
MOST_ENTRIES = 2000
"""Of the list of signals, and of that of features."""
MOST_TERMS = 128
"""In one signal, written out with all its sources. Comparing and ordering signals visits each."""


def store_front_end(front_end: FrontEnd) -> Stored:
    """What `read_front_end` reads."""
    position = {signal: at for at, signal in enumerate(front_end.signals)}
    sampler = front_end.sampler
    return {
        "channels": front_end.channels,
        "named": front_end.named,
        "rate": front_end.rate,
        "window": front_end.window,
        "hop": front_end.hop,
        "watched": front_end.watched,
        "sampler": {
            "whole": sampler.whole,
            "exponents": sampler.exponents,
            "offsets": sampler.offsets,
            "limit": sampler.limit,
            "octave_bits": sampler.octave_bits,
        },
        "signals": [
            {
                "kind": signal.kind,
                "sources": [position[source] for source in signal.sources],
                "constants": signal.constants,
            }
            for signal in front_end.signals
        ],
        "features": [
            {
                "signal": position[feature.signal],
                "statistic": feature.statistic.value,
                "begin": feature.begin,
                "end": feature.end,
                "logarithmic": feature.logarithmic,
            }
            for feature in front_end.features
        ],
    }


def _listed(stored: object, name: str) -> list[Any]:
    if not isinstance(stored, list) or len(stored) > MOST_ENTRIES:
        raise InputError(f"{name} must be a list of at most {MOST_ENTRIES:,} entries")
    return stored


def _signal_at(position: object, signals: list[Signal]) -> Signal:
    if type(position) is not int or not 0 <= position < len(signals):
        raise InputError("a signal is used before it is defined")
    return signals[position]


def _signals(entries: list[Stored]) -> list[Signal]:
    signals: list[Signal] = []
    terms: list[int] = []
    for stored in entries:
        with taking_all(stored) as take:
            name = take("kind")
            positions = _listed(take("sources"), "sources")
            constants = _listed(take("constants"), "constants")
        if name not in KINDS:
            raise InputError(f"it holds an unknown kind of signal, {name!r}")
        kind = KINDS[name]
        if (len(positions), len(constants)) != kind.arity():
            raise InputError(f"a {name!r} signal has the wrong number of sources or constants")
        sources = [_signal_at(position, signals) for position in positions]
        terms.append(1 + sum(terms[position] for position in positions))
        if terms[-1] > MOST_TERMS:
            raise InputError(f"a signal is made of more than {MOST_TERMS} others")
        signals.append(kind(*sources, *constants))
    return signals


def _feature(stored: Stored, signals: list[Signal]) -> Feature:
    with taking_all(stored) as take:
        return Feature(
            signal=_signal_at(take("signal"), signals),
            statistic=Statistic(take("statistic")),
            begin=take("begin"),
            end=take("end"),
            logarithmic=take("logarithmic"),
        )


def _sampler(stored: Stored) -> Sampler:
    with taking_all(stored) as take:
        return Sampler(
            whole=take("whole"),
            exponents=take("exponents"),
            offsets=take("offsets"),
            limit=take("limit"),
            octave_bits=take("octave_bits"),
        )


def read_front_end(stored: Stored) -> FrontEnd:
    """The front end that `store_front_end` stored. The constructors validate every value."""
    with taking_all(stored) as take:
        signals = _signals(_listed(take("signals"), "signals"))
        features = _listed(take("features"), "features")
        return FrontEnd(
            channels=tuple(_listed(take("channels"), "channels")),
            named=take("named"),
            rate=take("rate"),
            window=take("window"),
            hop=take("hop"),
            sampler=_sampler(take("sampler")),
            features=tuple(_feature(feature, signals) for feature in features),
            watched=tuple(_listed(take("watched"), "watched")),
        )
