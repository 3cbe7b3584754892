# Stores the plan of infra/ for each pull request, and keeps one comment on it current.
#
# docs/pull-requests.md says how to set it up. Add the step that signs in to your cloud, with a role
# that can read and can store plans.
name: Plan

on:
  pull_request:
    branches: [main]
  # An approval is signed with "pravo plan approve". The next review shows it in the comment.
  pull_request_review:
    types: [submitted]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: pravo-plan-${{ github.event.pull_request.number }}-${{ github.event_name }}

jobs:
  plan:
    # Neither a fork nor Dependabot is given the secrets.
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-24.04
    env:
      PULL_REQUEST: ${{ github.event.pull_request.number }}
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      PLANNER: planner
    steps:
      # This is the request as it would be merged, which is what the apply will see.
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
      - name: Plan
        if: github.event_name == 'pull_request'
        working-directory: infra
        env:
          GH_TOKEN: ${{ github.token }}
          PRAVO_IDENTITY: ${{ secrets.PRAVO_PLANNER }}
        run: ../.github/pravo-ci plan
      - name: Show the approvals
        if: github.event_name == 'pull_request_review'
        working-directory: infra
        env:
          GH_TOKEN: ${{ github.token }}
          PRAVO_IDENTITY: ${{ secrets.PRAVO_PLANNER }}
        run: ../.github/pravo-ci refresh
