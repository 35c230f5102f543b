name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
      with:
        fetch-depth: 0 # the upgrade test builds the first release
    - uses: mamba-org/setup-micromamba@v2
    - run: .ci/run

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: ./.github/actions/build-package
    - name: Check that the image starts
      run: docker run --rm --read-only localhost/function-rollout:amd64 --version
    - uses: actions/upload-artifact@v4
      with:
        name: packages
        path: dist/*.xpkg
        if-no-files-found: error
        retention-days: 7
