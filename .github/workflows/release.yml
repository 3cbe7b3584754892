# Pushing a tag such as v0.1.0 makes a draft release with binaries, and the webhook's image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binary:
    strategy:
      matrix:
        include:
          # In Debian 12, since a binary may need a C library as new as the one it was linked with.
          - {runner: ubuntu-24.04, container: "rust:1-bookworm", platform: linux_amd64}
          - {runner: ubuntu-24.04-arm, container: "rust:1-bookworm", platform: linux_arm64}
          - {runner: macos-15-intel, platform: darwin_amd64}
          - {runner: macos-15, platform: darwin_arm64}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: cargo +stable build --release --locked --bin pravo
      - name: The tag is the binary's version
        run: test "$(target/release/pravo --version)" = "pravo ${GITHUB_REF_NAME#v}"
      - name: It applies a root and refuses a plan
        run: PRAVO_BINARY="$PWD/target/release/pravo" scripts/demo
      - run: tar -czf "pravo_${{ matrix.platform }}.tar.gz" -C target/release pravo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: pravo_*.tar.gz

  image:
    needs: binary
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --file examples/webhook/Dockerfile --tag pravo .
      - name: It judges manifests
        run: >
          docker run --rm --volume "$PWD/examples:/examples:ro" pravo
          check -p /examples/policies/kubernetes /examples/webhook
      - name: Push
        env:
          TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag pravo "$image"
          docker push "$image"

  release:
    needs: [binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum pravo_*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes pravo_*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
