# A tag such as v0.1.0 publishes a release. Started by hand, this builds and tries everything, and publishes nothing.
# docs/releasing.md has the steps and the settings.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  # It is compiled into the programs, so that `seamline init --ci` knows where they came from.
  SEAMLINE_REPOSITORY: ${{ github.repository }}

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v7
      - name: Check that the tag is the version in Cargo.toml
        if: github.event_name == 'push'
        run: grep -xF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

  # The programs are compiled once, for the wheel, and the archive gets the same files.
  programs:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-26-intel, target: x86_64-apple-darwin }
          - { runner: macos-26, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --locked --profile dist --features s3,parquet --out dist
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          # On Linux the build runs in a container, so the programs ask for its glibc and not for the runner's.
          manylinux: ${{ runner.os == 'Linux' && '2_28' || 'off' }}
          docker-options: -e SEAMLINE_REPOSITORY
      - name: Try the wheel
        working-directory: ${{ runner.temp }}
        run: |
          python -m venv venv
          venv/bin/pip install --no-index "$GITHUB_WORKSPACE"/dist/*.whl
          venv/bin/python -c 'import seamline'
          "$GITHUB_WORKSPACE/.ci/release/try" venv/bin
      - name: Pack the archive, and try it
        run: |
          unzip -j dist/*.whl '*.data/scripts/*' -d "$RUNNER_TEMP/programs"
          chmod +x "$RUNNER_TEMP"/programs/*
          archive=$(.ci/release/pack "$RUNNER_TEMP/programs" "$RUNNER_TEMP/release")
          cp dist/*.whl "$RUNNER_TEMP/release"
          mkdir "$RUNNER_TEMP/unpacked"
          tar -xzf "$archive" -C "$RUNNER_TEMP/unpacked"
          .ci/release/try "$RUNNER_TEMP/unpacked"
      - uses: actions/upload-artifact@v7
        with:
          name: programs-${{ matrix.target }}
          path: ${{ runner.temp }}/release
          if-no-files-found: error

  release:
    needs: programs
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          pattern: programs-*
          path: dist
          merge-multiple: true
      - run: .ci/release/checksums dist
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          IS_EARLY: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_EARLY" dist/*

  package-index:
    needs: release
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: programs-*
          path: dist
          merge-multiple: true
      - run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1

  # No job but the image's own waits for the two below, so a registry that is missing or down stops nothing else.
  image:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, architecture: amd64 }
          - { runner: ubuntu-24.04-arm, architecture: arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    env:
      IMAGE: seamline:${{ matrix.architecture }}
      FILE: image-${{ matrix.architecture }}.tar
    steps:
      - uses: actions/checkout@v7
      - name: Build
        run: docker build --build-arg SEAMLINE_REPOSITORY --tag "$IMAGE" .
      - name: Try
        run: |
          docker run --rm --network none --workdir /data "$IMAGE" demo
          docker save --output "$FILE" "$IMAGE"
      - uses: actions/upload-artifact@v7
        with:
          name: image-${{ matrix.architecture }}
          path: ${{ env.FILE }}
          if-no-files-found: error

  image-registry:
    needs: [image, release]
    if: vars.IMAGE_REGISTRY != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      packages: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: image-*
          merge-multiple: true
      - name: Push both images, and one name for the two
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ vars.IMAGE_REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.IMAGE_REGISTRY_TOKEN || github.token }}
        run: |
          image=$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<< "$PASSWORD"
          for architecture in amd64 arm64; do
            docker load --input "image-$architecture.tar"
            docker tag "seamline:$architecture" "$image-$architecture"
            docker push "$image-$architecture"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
