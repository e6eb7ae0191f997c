#!/bin/sh
# Runs humdex from the image with kernels that were compiled when it was built, by `entrypoint.sh --compile`.
set -eu

# A kernel is reused only for the processor that it was compiled for, so name one that most servers match.
case "$(uname -m)" in x86_64) processor=x86-64-v3 ;; *) processor=generic ;; esac
export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-$processor}" NUMBA_CPU_FEATURES=""

if [ "${1:-}" = --compile ]; then
    demo="$(mktemp -d)"
    humdex demo "$demo" --no-input
    for method in soundcompass edit-distance ngram; do
        humdex eval "$demo/index" "$demo/clips/queries.tsv" --method "$method"
    done
    rm -r "$demo"
    exit
fi

# The image's user has no home, so any further kernel is kept here.
export XDG_CACHE_HOME="${XDG_CACHE_HOME:-${TMPDIR:-/tmp}}"
exec humdex "$@"
