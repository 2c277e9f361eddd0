"""The same documents as the Rust crate `sm-evidence`, which a property test holds this to."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import Enum
from typing import Any

SCHEMA_VERSION = "1.0"
_OUTCOMES = ("verified", "falsified", "inconclusive")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", re.ASCII)


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _fields(document: Any, names: Sequence[str], kind: str) -> list[Any]:
    """The values of `names`. Other keys are ignored."""
    if missing := [name for name in names if not isinstance(document, dict) or name not in document]:
        raise ValueError(f"it is not a {kind}: it has no `{missing[0]}`")
    return [document[name] for name in names]


class Phase(str, Enum):
    """The seven phases of the method, from stating a hypothesis to refining it."""

    SM_0 = "SM-0"
    SM_1 = "SM-1"
    SM_2 = "SM-2"
    SM_3 = "SM-3"
    SM_4 = "SM-4"
    SM_5 = "SM-5"
    SM_6 = "SM-6"


@dataclass(frozen=True)
class ReceiptV1:
    """The record of one phase of testing a hypothesis. A phase or an outcome that there is not raises `ValueError`."""

    phase: Phase
    hypothesis: str
    assertion: str
    outcome: str
    ts: str
    evidence_ref: str
    instrumentation: Sequence[str] = ()
    schema_version: str = SCHEMA_VERSION

    def __post_init__(self) -> None:
        if self.outcome not in _OUTCOMES:
            raise ValueError(f"the outcome {self.outcome!r} is not one of {', '.join(_OUTCOMES)}")
        object.__setattr__(self, "phase", Phase(self.phase))
        object.__setattr__(self, "instrumentation", tuple(self.instrumentation))

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "phase": self.phase.value, "instrumentation": [*self.instrumentation]}

    @classmethod
    def from_dict(cls, document: Any) -> ReceiptV1:
        return cls(*_fields(document, [field.name for field in fields(cls)], "receipt"))

    def to_json(self) -> str:
        """Canonical JSON."""
        return _canonical(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes) -> ReceiptV1:
        return cls.from_dict(json.loads(text))


@dataclass(frozen=True)
class EvidenceBundle:
    """A receipt, with the evidence that it refers to."""

    receipt: ReceiptV1
    evidence: Any

    @property
    def verified(self) -> bool:
        """Whether the evidence is what the receipt refers to. That shows consistency, not authorship."""
        reference = f"sha256:{hashlib.sha256(_canonical(self.evidence).encode()).hexdigest()}"
        is_well_formed = self.receipt.schema_version == SCHEMA_VERSION and _TIME.fullmatch(self.receipt.ts) is not None
        return is_well_formed and self.receipt.evidence_ref == reference

    def to_dict(self) -> dict[str, Any]:
        return {"receipt": self.receipt.to_dict(), "evidence": self.evidence}

    @classmethod
    def from_dict(cls, document: Any) -> EvidenceBundle:
        receipt, evidence = _fields(document, ["receipt", "evidence"], "bundle")
        return cls(ReceiptV1.from_dict(receipt), evidence)

    def to_json(self) -> str:
        """Canonical JSON."""
        return _canonical(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes) -> EvidenceBundle:
        return cls.from_dict(json.loads(text))
