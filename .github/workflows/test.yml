name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  HNSWLIB_NO_NATIVE: "1"

jobs:
  whole-suite:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Let the agent clients' tests make network namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  portable:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-2025, macos-15, macos-15-intel, ubuntu-24.04-arm]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
      - name: Install as the README says, and find a note by its meaning
        run: |
          uv tool install --python 3.13 .
          pps="$(uv tool dir --bin)/pps"
          "$pps" init "$RUNNER_TEMP/Memory"
          "$pps" log add "The spare key is under the blue lobster pot"
          "$pps" index
          "$pps" search --mode vector "how do I get into the boathouse?" | grep lobster
      # A lock for all systems at once would choose an onnxruntime with no wheel for Intel Macs.
      - run: uv venv --python 3.13 && uv pip install --editable '.[dev]'
      - run: uv run --no-project pytest -rsfE @tests/systems/portable.txt

  wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
      - run: make check-wheels
