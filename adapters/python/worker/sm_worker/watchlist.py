"""Tells which of many containers have changed, at a small cost for those that have not."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from gc import get_referents
from typing import Generic, TypeVar

from .compat.cpython_internals import hash_of_identities, identity
from .unpatched import __builtins__  # noqa: F401

#: A block has this many parts, and a part this many holders.
_PARTS = 16

Owner = TypeVar("Owner")


def _fingerprint(*holders: object) -> int:
    """A hash of which objects these hold. It calls none of their code, and keeps none of them alive."""
    return hash_of_identities(get_referents(*holders))


@dataclass
class _Block:
    """Some holders by their identities, and one fingerprint for them all."""

    holders: dict[int, object] = field(default_factory=dict)
    fingerprint: int | None = None
    parts: list["_Block"] = field(default_factory=list)

    def has_changed(self) -> bool:
        before, self.fingerprint = self.fingerprint, _fingerprint(*self.holders.values())
        return self.fingerprint != before


@dataclass
class _Entry(Generic[Owner]):
    blocks: tuple[_Block, _Block]
    fingerprint: int
    owners: set[Owner]


class Watchlist(Generic[Owner]):
    """A holder is any object that holds others. It is watched once, for as long as it has an owner."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._entries: dict[int, _Entry[Owner]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, owner: Owner, holders: Iterable[object]) -> None:
        for holder in holders:
            key = identity(holder)
            if entry := self._entries.get(key):
                entry.owners.add(owner)
                continue
            blocks = self._place_for_one_more()
            for block in blocks:
                block.holders[key], block.fingerprint = holder, None
            self._entries[key] = _Entry(blocks, _fingerprint(holder), {owner})

    def _place_for_one_more(self) -> tuple[_Block, _Block]:
        if not self._blocks or len(self._blocks[-1].holders) >= _PARTS * _PARTS:
            self._blocks.append(_Block())
        parts = self._blocks[-1].parts
        if not parts or len(parts[-1].holders) >= _PARTS:
            parts.append(_Block())
        return self._blocks[-1], parts[-1]

    def remove(self, owner: Owner, keys: Iterable[int]) -> None:
        """`keys` are the identities of holders that `owner` has added."""
        for key in keys:
            entry = self._entries[key]
            entry.owners.discard(owner)
            if not entry.owners:
                block, part = entry.blocks
                del self._entries[key], block.holders[key], part.holders[key]

    def changed(self) -> dict[Owner, list[object]]:
        """The holders that have changed since the last call, or since they were added, by their owners."""
        changed: dict[Owner, list[object]] = {}
        self._blocks = [block for block in self._blocks if block.holders]
        for block in filter(_Block.has_changed, self._blocks):
            block.parts = [part for part in block.parts if part.holders]
            for part in filter(_Block.has_changed, block.parts):
                for key, holder in part.holders.items():
                    entry = self._entries[key]
                    if (now := _fingerprint(holder)) != entry.fingerprint:
                        entry.fingerprint = now
                        for owner in entry.owners:
                            changed.setdefault(owner, []).append(holder)
        return changed
