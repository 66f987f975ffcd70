name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

# With CI set, a test that needs the third-party models fails without them. Here it is to skip.
jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: >-
          sudo apt-get update && sudo apt-get install --yes --no-install-recommends
          mesa-vulkan-drivers libvulkan1 libx11-6 libegl1 libgl1 libgl1-mesa-dri libosmesa6
          qemu-user binutils-aarch64-linux-gnu
      - run: pip install -e ".[dev,docs,rl]" stable-baselines3
      - run: unset CI && pytest
      - run: ruff check . && ruff format --check .
      - run: mypy -p lavender_taichi && mypy bench examples scripts
      - run: mkdocs build --strict

  # What depends on the system: machine code, threads, processes and files.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install . && lavender run franka_reach --backend cpu
      - run: pip install -e ".[dev]"
      - run: >-
          unset CI && pytest tests/core tests/cli tests/recording
          tests/engine/test_independence.py tests/engine/test_scalar_build.py
          tests/env/test_process_vector.py tests/experiments/test_run_folder.py
          tests/render/test_video.py tests/sweeps/test_sweep_command.py

  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e . && python scripts/carry_kernels.py && pip wheel --no-deps .
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: lavender_taichi-*.whl

  without-taichi:
    needs: wheel
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04-arm, macos-15-intel]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheel
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ./*.whl && lavender run franka_reach && lavender sweep sweeps/time_step
