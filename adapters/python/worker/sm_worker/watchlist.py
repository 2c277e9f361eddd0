"""Tells which of many containers have changed, at a small cost for those that have not."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from gc import get_referents
from typing import Generic, TypeVar

from .compat.cpython_internals import hash_of_identities, identity
from .unpatched import __builtins__  # noqa: F401

_BLOCK_SIZE = 128

Owner = TypeVar("Owner")


def _fingerprint(*holders: object) -> int:
    """A hash of which objects these hold. It calls none of their code, and keeps none of them alive."""
    return hash_of_identities(get_referents(*holders))


@dataclass
class _Block:
    """Some holders by their identities, and one fingerprint for them all."""

    holders: dict[int, object] = field(default_factory=dict)
    fingerprint: int | None = None


@dataclass
class _Entry(Generic[Owner]):
    block: _Block
    fingerprint: int
    owners: set[Owner]


class Watchlist(Generic[Owner]):
    """A holder is any object that holds others. It is watched once, for as long as it has an owner."""

    def __init__(self) -> None:
        self._blocks = [_Block()]
        self._entries: dict[int, _Entry[Owner]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, owner: Owner, holders: Iterable[object]) -> None:
        for holder in holders:
            key = identity(holder)
            if entry := self._entries.get(key):
                entry.owners.add(owner)
                continue
            if len(self._blocks[-1].holders) >= _BLOCK_SIZE:
                self._blocks.append(_Block())
            block = self._blocks[-1]
            block.holders[key], block.fingerprint = holder, None
            self._entries[key] = _Entry(block, _fingerprint(holder), {owner})

    def remove(self, owner: Owner, keys: Iterable[int]) -> None:
        """`keys` are the identities of holders that `owner` has added."""
        for key in keys:
            entry = self._entries[key]
            entry.owners.discard(owner)
            if not entry.owners:
                del self._entries[key], entry.block.holders[key]

    def owners_of_changed(self) -> set[Owner]:
        """The owners of the holders that have changed since the last call, or since they were added."""
        owners: set[Owner] = set()
        self._blocks = [block for block in self._blocks if block.holders] or [_Block()]
        for block in self._blocks:
            before, block.fingerprint = block.fingerprint, _fingerprint(*block.holders.values())
            for key, holder in block.holders.items() if block.fingerprint != before else ():
                entry = self._entries[key]
                if (now := _fingerprint(holder)) != entry.fingerprint:
                    entry.fingerprint = now
                    owners |= entry.owners
        return owners
