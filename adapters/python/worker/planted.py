"""A test that must fail. It is planted among sealed tests."""

import unittest


class Test(unittest.TestCase):
    def test_it(self) -> None:
        assert len(self.id()) == 0
