# A tag such as v0.1.0 publishes the programs for Linux, and the image to the registry in the variable IMAGE_REGISTRY.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  programs:
    strategy:
      matrix:
        # The oldest runners, so that the programs ask for the oldest glibc.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: cargo install --locked --profile dist --features s3,parquet --path . --root "$RUNNER_TEMP/seamline"
      - name: Try, and pack
        working-directory: ${{ runner.temp }}
        run: |
          test "v$(seamline/bin/seamline --version | cut -d ' ' -f 2)" = "$GITHUB_REF_NAME"
          seamline/bin/seamline demo
          tar -czf "seamline-$GITHUB_REF_NAME-$(uname -m)-linux.tar.gz" \
            -C "$RUNNER_TEMP/seamline/bin" seamline judge -C "$GITHUB_WORKSPACE" LICENSE README.md
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: ${{ runner.temp }}/seamline-*.tar.gz

  publish:
    needs: programs
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Image
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          PASSWORD: ${{ secrets.IMAGE_REGISTRY_TOKEN || github.token }}
        run: |
          image="${REGISTRY:?set the variable IMAGE_REGISTRY}/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker build --tag "$image" .
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$PASSWORD"
          docker push "$image"
      - name: Release
        working-directory: dist
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes -- *
