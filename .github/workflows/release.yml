# Builds the package for amd64 and arm64, and pushes both under one tag. Then makes a GitHub release
# of that tag, with the command for Linux, macOS and Windows.
#
# For ghcr.io the workflow's own token is enough. Any other registry needs the secrets
# REGISTRY_USERNAME and REGISTRY_PASSWORD.
name: Release

on:
  workflow_dispatch:
    inputs:
      repository:
        description: Where to push, without a tag, such as registry.example.com/function-rollout
        required: true

permissions:
  contents: read

jobs:
  command:
    strategy:
      matrix:
        # The oldest Ubuntu, for its C library.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - run: package/command "$RUNNER_OS" "$RUNNER_ARCH"

      - name: Check that it plans
        run: dist/function-rollout-* plan examples/shop/next.yaml examples/shop/composition.yaml --from examples/shop

      - uses: actions/upload-artifact@v4
        with:
          name: command-${{ matrix.runner }}
          path: dist/function-rollout-*
          if-no-files-found: error

  release:
    needs: command
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      REPOSITORY: ${{ inputs.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Test
        run: cargo test --locked

      - uses: ./.github/actions/build-package

      - name: Take the tag from the image's own version
        run: |
          version=$(docker run --rm --read-only localhost/function-rollout:amd64 --version)
          echo "TAG=v${version##* }" >> "$GITHUB_ENV"

      - name: Log in
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          # The workflow's token must never go to another registry.
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || (startsWith(inputs.repository, 'ghcr.io/') && github.token) || '' }}
        run: printenv PASSWORD | docker login "${REPOSITORY%%/*}" --username "$USERNAME" --password-stdin

      - name: Push
        run: |
          crossplane xpkg push "$REPOSITORY:$TAG" \
            --package-files dist/function-rollout-amd64.xpkg,dist/function-rollout-arm64.xpkg

      - uses: actions/download-artifact@v4
        with:
          pattern: command-*
          merge-multiple: true
          path: commands

      - name: Publish the command
        working-directory: commands
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum function-rollout-* > SHA256SUMS
          gh release create "$TAG" --target "$GITHUB_SHA" --notes "CHANGELOG.md has the upgrade steps." ./*
