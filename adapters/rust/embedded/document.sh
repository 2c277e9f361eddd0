#!/bin/sh
# Cargo starts rustdoc through this. Each doctest's program is kept, so it should be small.
exec "$(dirname "$0")/compile.sh" rustdoc "$@" -Cstrip=symbols
