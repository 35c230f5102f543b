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
