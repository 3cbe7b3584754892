# Applies the plan that a pull request's comment showed, once the request is merged.
#
# docs/pull-requests.md says how to set it up. Add the step that signs in to your cloud. Keep the
# secret PRAVO_APPLIER in the environment "production", and let only main deploy to that.
name: Apply

on:
  # This runs the workflow of main, on code that has been merged into main.
  pull_request_target:
    types: [closed]
    branches: [main]

permissions:
  contents: read
  pull-requests: write

jobs:
  apply:
    if: github.event.pull_request.merged
    runs-on: ubuntu-24.04
    environment: production
    env:
      PULL_REQUEST: ${{ github.event.pull_request.number }}
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      PLANNER: planner
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.merge_commit_sha }}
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
      - name: Apply
        working-directory: infra
        env:
          GH_TOKEN: ${{ github.token }}
          PRAVO_IDENTITY: ${{ secrets.PRAVO_APPLIER }}
        run: ../.github/pravo-ci apply
