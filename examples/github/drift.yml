# Looks for drift in infra/ every night, and keeps one issue open for as long as there is any.
#
# docs/pull-requests.md says how to set it up. Add the step that signs in to your cloud.
name: Drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  issues: write

jobs:
  drift:
    runs-on: ubuntu-24.04
    # A writer notes in the state what it has confirmed, which keeps the next day's plans quick.
    environment: production
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install pravo
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ vars.PRAVO_REPOSITORY }}
          VERSION: ${{ vars.PRAVO_VERSION }}
        run: |
          gh release download "$VERSION" --pattern pravo_linux_amd64.tar.gz --pattern SHA256SUMS
          sha256sum --check --ignore-missing SHA256SUMS
          sudo tar -xzf pravo_linux_amd64.tar.gz -C /usr/local/bin pravo
      - name: Look for drift
        working-directory: infra
        env:
          GH_TOKEN: ${{ github.token }}
          PRAVO_IDENTITY: ${{ secrets.PRAVO_APPLIER }}
        run: ../.github/pravo-ci drift
