"""Making pytest's items is most of collecting. A run needs only its own, though it imports every test module."""


class Narrowing:
    def __init__(self, tests: list[str]) -> None:
        self._wanted: set[str] = set()
        for test in tests:
            node, _, names = test.partition(":")[2].partition("::")
            for name in names.partition("[")[0].split("::"):
                node += f"::{name}"
                self._wanted.add(node)

    def wants(self, node: str) -> bool:
        """Whether the class or function with this node id holds one of the tests."""
        return node in self._wanted
