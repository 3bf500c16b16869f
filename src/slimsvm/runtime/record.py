"""A base for typed results that are also read as JSON objects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any


@dataclass(frozen=True, eq=False)
class Record(Mapping[str, Any]):
    """Fields are attributes, and also keys, named as the command's `--json` names them."""

    def as_dict(self) -> dict[str, Any]:
        """As plain dictionaries, lists, numbers and text."""
        return asdict(self)

    def __getitem__(self, key: str) -> Any:
        if key not in self.__dataclass_fields__:
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))
