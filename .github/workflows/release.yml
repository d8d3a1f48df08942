name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The oldest Ubuntu, since the binaries need the C library they were built with or a later one.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: install/packages.sh dist
      - name: Install each package, catch an error, and uninstall
        run: |
          dist=$PWD/dist
          cd "$RUNNER_TEMP"
          scripts=bin linked=npm/bin
          if [ "$RUNNER_OS" = Windows ]; then scripts=Scripts linked=npm; fi
          python -m venv venv
          "venv/$scripts/pip" install --no-index "$dist"/*.whl
          "venv/$scripts/pip" install ty==1.5.0
          npm install --global --offline --prefix npm "$dist"/*.tgz
          export PATH=$PWD/venv/$scripts:$PATH
          for lsphook in "venv/$scripts/lsphook" "$linked/lsphook"; do
            test "$("$lsphook" --version)" = "lsphook ${GITHUB_REF_NAME#v}"
            "$lsphook" install --harness claude
            "$lsphook" demo
            "$lsphook" uninstall
          done
      - if: runner.os != 'Windows'
        run: install/archive.sh dist
      - name: Install from the archive, catch an error, and uninstall
        if: runner.os != 'Windows'
        run: |
          prefix=$RUNNER_TEMP/prefix
          install/install.sh --from dist --prefix "$prefix" --harness claude --no-demo
          test "$("$prefix/bin/lsphook" --version)" = "lsphook ${GITHUB_REF_NAME#v}"
          "$prefix/bin/lsphook" demo
          install/uninstall.sh --prefix "$prefix"
          test ! -e "$prefix"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Publish the archives and packages, with an install.sh that knows their address
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          sed "s|^release_url=''|release_url='$url'|" install/install.sh >dist/install.sh
          cp install/uninstall.sh dist/
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
