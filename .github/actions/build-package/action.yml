name: Build the package
description: Installs the Crossplane CLI, and builds dist/function-rollout-ARCH.xpkg for amd64 and arm64.

runs:
  using: composite
  steps:
  - uses: actions/setup-go@v5
    with:
      go-version: stable
      cache: false
  - name: Install the Crossplane CLI
    shell: bash
    run: go install github.com/crossplane/cli/v2/cmd/crossplane@v2.5.0
  - name: Build the packages
    shell: bash
    env:
      ENGINE: docker
      PACKAGE_SOURCE: github.com/${{ github.repository }}
      PACKAGE_MAINTAINER: ${{ github.repository_owner }}
    run: package/build amd64 arm64
