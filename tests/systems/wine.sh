#!/bin/bash
# Runs Windows' Python under wine, with this checkout on its path: wine.sh -m pytest ...
# The first run builds it in .wine/, or in $PPS_WINE. That needs micromamba, uv, and Debian's
# wine, wine64 and binutils-mingw-w64-x86-64.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
place=${PPS_WINE:-$checkout/.wine}
python=$place/python

for program in wine micromamba uv x86_64-w64-mingw32-ld cc; do
    command -v $program >/dev/null || { echo "$program is missing; see CONTRIBUTING.md" >&2; exit 1; }
done
export WINEPREFIX="$place/prefix" WINEDEBUG=-all LANG=C.UTF-8
# No debugger and no offers to download; numpy needs the ucrtbase that comes with Python.
export WINEDLLOVERRIDES='winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d;ucrtbase=n,b'

if [ ! -e "$place/built" ]; then
    rm -rf "$python" "$WINEPREFIX"
    mkdir -p "$place"
    CONDA_OVERRIDE_WIN=10 micromamba create --yes --quiet --root-prefix "$place/mamba" \
        --prefix "$python" --platform win-64 --channel conda-forge python=3.12
    wine wineboot --init
    wine winecfg -v win10
    # What wine 8 lacks: WMI, CopyFile2, and the random numbers that Rust asks for.
    rm "$python/DLLs/_wmi.pyd"
    echo 'import _winapi; del _winapi.CopyFile2' >"$python/Lib/site-packages/sitecustomize.py"
    printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' \
        >"$place/random.def"
    echo .text | x86_64-w64-mingw32-as -o "$place/empty.o"
    x86_64-w64-mingw32-ld --shared -e 0 "$place/empty.o" "$place/random.def" \
        -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
    # On a processor with AMX, ONNX Runtime uses it, and Linux wants to be asked first.
    echo 'long syscall(long, ...);
        __attribute__((constructor)) void ask(void) { syscall(158, 0x1023, 18); }' |
        cc -shared -fPIC -x c -o "$place/amx.so" -
    touch "$place/built"
fi

if ! cmp -s "$checkout/pyproject.toml" "$place/installed.toml"; then
    uv pip install --quiet --no-python-downloads --only-binary :all: --link-mode copy \
        --python-platform x86_64-pc-windows-msvc --python-version 3.12 \
        --target "$python/Lib/site-packages" --editable "${checkout}[code]" hypothesis psutil pytest
    cp "$checkout/pyproject.toml" "$place/installed.toml"
fi

# Windows' Python gets no network. The model is copied without links, as Windows would have it.
model=models--Xenova--all-MiniLM-L6-v2
if [ ! -d "$place/hub/$model" ]; then
    cached=$(python3 -c 'from pps_sync.index.embedders import onnx_files
print(onnx_files.DEFAULT.folder(download=True, with_weights=True).parent.parent)')
    mkdir -p "$place/hub"
    cp -rL "$cached" "$place/hub/"
fi

WINEPATH=$(winepath -w "$python/Library/bin")
HF_HUB_CACHE=$(winepath -w "$place/hub")
PYTHONPATH=$(winepath -w "$checkout")
PYTHONPYCACHEPREFIX=$(winepath -w "$place/pycache")
export WINEPATH HF_HUB_CACHE PYTHONPATH PYTHONPYCACHEPREFIX HF_HUB_OFFLINE=1
unset PYTHONDONTWRITEBYTECODE

# Wine 8 takes only pipes as standard streams.
: | LD_PRELOAD="$place/amx.so" wine "$python/python.exe" "$@" 2>&1 | cat
