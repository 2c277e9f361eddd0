"""For each bundle on standard input, prints whether the Python package verifies it, and how it spells it."""

import sys

from shadow_mirror import EvidenceBundle, ReceiptV1

for line in sys.stdin.buffer:
    bundle = EvidenceBundle.from_json(line)
    assert ReceiptV1.from_json(bundle.receipt.to_json()) == bundle.receipt
    print(int(bundle.verified), bundle.to_json())
