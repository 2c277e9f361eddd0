"""Making pytest's items is most of collecting, and a run needs only its own."""

import pytest


class Narrowing:
    """With `skips_other_files`, the test modules that hold none of `tests` are not even imported."""

    def __init__(self, tests: list[str], *, skips_other_files: bool) -> None:
        self._skips_other_files = skips_other_files
        self._wanted: set[str] = set()
        for test in tests:
            node, _, names = test.partition(":")[2].partition("::")
            self._wanted.add(node)
            for name in names.partition("[")[0].split("::"):
                node += f"::{name}"
                self._wanted.add(node)

    def wants(self, node: str) -> bool:
        """Whether the class or function with this node id holds one of the tests."""
        return node in self._wanted

    def skips(self, collector: pytest.Collector) -> bool:
        # Before pytest 8, a package is a kind of module too.
        is_module = isinstance(collector, pytest.Module) and not isinstance(collector, pytest.Package)
        return self._skips_other_files and is_module and collector.nodeid not in self._wanted
