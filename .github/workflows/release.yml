# A tag such as v0.1.0 becomes a release. dist-workspace.toml says what goes into it.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        include:
          # An old Ubuntu, since a binary needs a glibc as new as its builder's.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - &set-up
        name: Install Rust and cargo-dist, and give it this repository's address
        run: |
          rustup default stable && rustup update stable
          curl -fsSL https://github.com/axodotdev/cargo-dist/releases/download/v0.33.0/cargo-dist-installer.sh | sh
          perl -pi -e 's|^\[package\]$|$&\nrepository = "$ENV{GITHUB_SERVER_URL}/$ENV{GITHUB_REPOSITORY}"|' crates/autoland/Cargo.toml
      - name: Write the man pages and completions
        run: |
          cargo build --locked
          target/debug/autoland man-pages target/share/man
          mkdir -p target/share/completions
          target/debug/autoland completions bash >target/share/completions/autoland.bash
          target/debug/autoland completions zsh >target/share/completions/_autoland
          target/debug/autoland completions fish >target/share/completions/autoland.fish
      - name: Build the archive
        # The installer takes the archive's checksum and least glibc from the manifest.
        run: |
          dist build --tag "$GITHUB_REF_NAME" --artifacts local --target ${{ matrix.target }} --output-format json >manifest.json
          mv manifest.json target/distrib/${{ matrix.target }}-dist-manifest.json
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: |
            target/distrib/*.tar.xz*
            target/distrib/*-dist-manifest.json

  publish:
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - *set-up
      - uses: actions/download-artifact@v8
        with: { path: target/distrib, merge-multiple: true }
      - name: Write the installer and the notes
        run: |
          dist build --tag "$GITHUB_REF_NAME" --artifacts global --output-format json >manifest.json
          jq -r .announcement_github_body manifest.json >notes.md
      - run: gh release create "$GITHUB_REF_NAME" --notes-file notes.md target/distrib/*.tar.xz* target/distrib/*-installer.sh
        env:
          GH_TOKEN: ${{ github.token }}
