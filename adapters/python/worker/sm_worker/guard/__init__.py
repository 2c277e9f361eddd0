"""Sees what tests do to files, ports and programs, and asks the adapter before they do it."""
