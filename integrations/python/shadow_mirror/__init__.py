"""Receipts and bundles of Shadow Mirror, for Python programs. The tool itself is the `sm` command."""

from .evidence import EvidenceBundle, Phase, ReceiptV1

__all__ = ["EvidenceBundle", "Phase", "ReceiptV1"]
