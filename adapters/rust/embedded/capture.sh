#!/bin/sh
# Cargo starts each test program through this, which notes how. A doctest's program does not last, so it is copied, and
# it is run, since only rustdoc knows whether it should panic.
notes=$(mktemp -d "$SM_CAPTURED/XXXXXXXX") || exit
printf '%s\0' "$PWD" "$@" >"$notes/command"
env -0 >"$notes/variables"
case "$1" in
*/rustdoctest*)
    cp "$1" "$notes/doctest" && : >"$notes/reached" || exit
    SM_SWITCHES=$notes/reached "$@" && exit
    : >"$notes/fails"
    exit 1
    ;;
esac
