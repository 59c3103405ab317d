#!/bin/sh
# Checks that the dependencies resolve to wheels on each system of docs/guide/install.md. Needs uv.
set -eu
cd "$(dirname "$0")/../.."
export MACOSX_DEPLOYMENT_TARGET=13.0

check() { # a platform, then the packages that are compiled there
    platform=$1
    shift
    for python in 3.11 3.12 3.13; do
        uv pip compile --quiet pyproject.toml --extra code --extra llm --only-binary :all: "$@" \
            --python-platform "$platform" --python-version $python >/dev/null
        echo "$platform, Python $python: resolved"
    done
}

check x86_64-pc-windows-msvc
check x86_64-apple-darwin --no-binary hnswlib
check aarch64-apple-darwin --no-binary hnswlib
check x86_64-manylinux_2_28 --no-binary hnswlib
check aarch64-manylinux_2_28 --no-binary hnswlib --no-binary eldc
