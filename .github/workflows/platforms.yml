# Type-checks the platforms that a release is built for, and on which no test runs.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        target: [aarch64-apple-darwin, aarch64-unknown-linux-gnu]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The runner's image has conda.
      - run: scripts/platforms ${{ matrix.target }}
