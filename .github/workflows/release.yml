# Builds the package for amd64 and arm64, and pushes both under one tag.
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
  packages: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      REPOSITORY: ${{ inputs.repository }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false

      - name: Install the Crossplane CLI
        run: go install github.com/crossplane/cli/v2/cmd/crossplane@v2.5.0

      - name: Test
        run: cargo test --locked

      - name: Build the packages
        run: ENGINE=docker package/build amd64 arm64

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
