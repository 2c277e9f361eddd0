#!/bin/sh
# Cargo starts rustc through this for the workspace's own crates. A lint's complaint is no kill.
if [ -n "$SM_COMPILED" ] && [ -n "$CARGO_PKG_NAME" ]; then
    : >"$SM_COMPILED"
fi
case "$*" in
*--cap-lints*) exec "$@" ;;
*) exec "$@" --cap-lints=allow ;;
esac
