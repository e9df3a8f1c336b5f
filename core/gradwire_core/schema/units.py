"""Durations and rates as people write them, such as `10ms` and `20 Mbit/s`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer

from gradwire_core.errors import InputError

_NUMBER = r"\s*(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)\s*"
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600}
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
DAY = 86_400


def _seconds(value: object) -> object:
    match = re.fullmatch(rf"{_NUMBER}({'|'.join(_SECONDS)})\s*", str(value).lower())
    return float(match[1]) * _SECONDS[match[2]] if match else value


def _seconds_with_unit(value: object) -> object:
    """A bare 10 is milliseconds to some and seconds to others."""
    if value not in (0, "0") and _seconds(value) is value:
        raise ValueError("needs a unit, as in 10ms")
    return _seconds(value)


def _bits_per_second(value: object) -> float:
    match = re.fullmatch(rf"{_NUMBER}([kKmMgG]?)((?i:bit(?:/s)?)|[bB](?:/s|ps))\s*", str(value))
    if not match:
        raise ValueError("must be a rate with its unit, as in 20Mbit, 500kbit/s or 2.5MB/s")
    rate = float(match[1]) * _MULTIPLES[match[2].lower()] * (8 if match[3] in ("B/s", "Bps") else 1)
    if rate < 1000:
        raise ValueError("must be at least 1kbit")
    return rate


def parse_count(value: object, name: str) -> float:
    match = re.fullmatch(rf"{_NUMBER}([kmg]?)(?:flops?)?\s*", str(value).lower())
    if not match:
        raise InputError(f"{name}={value}: must be a number, as in 250000, 250k or 1.5M")
    return float(match[1]) * _MULTIPLES[match[2]]


Seconds = Annotated[float, Field(gt=0, le=30 * DAY), BeforeValidator(_seconds)]
Timeout = Annotated[float, Field(ge=0.5, le=DAY), BeforeValidator(_seconds)]
Delay = Annotated[
    float,
    Field(ge=0, le=60),
    BeforeValidator(_seconds_with_unit),
    PlainSerializer(lambda seconds: f"{seconds * 1e3:.12g}ms"),
]
Rate = Annotated[
    float,
    BeforeValidator(_bits_per_second),
    PlainSerializer(lambda bits: f"{bits / 1e6:.12g}Mbit"),
]
