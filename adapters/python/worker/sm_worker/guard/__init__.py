"""Sees what tests do to files, ports and programs. Where the kernel does not confine them, it asks the host first."""
