# Holds the OpenTofu plan of infra/ to the rules in rules/, and shows each finding in code scanning.
#
# Copy it to .github/workflows, and add the step that signs in to your cloud. Set the repository
# variables PRAVO_REPOSITORY (the OWNER/NAME that has pravo's releases) and PRAVO_VERSION (a tag).
# The release must be published, not a draft. If that repository is private, GH_TOKEN below must be
# a token that can read it.
name: Rules

on:
  pull_request:
  # Code scanning compares a pull request with the findings of its base.
  push:
    branches: [main]

permissions:
  actions: read
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: opentofu/setup-opentofu@v1
        with:
          # The wrapper would add lines of its own to the JSON.
          tofu_wrapper: false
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
      - name: Test the rules
        run: pravo -C rules policy test --cases cases
      # The plan holds secrets in the clear, so it stays outside the workspace.
      - name: Plan
        working-directory: infra
        run: |
          tofu init -input=false
          tofu plan -input=false -out="$RUNNER_TEMP/next.plan"
          tofu show -json "$RUNNER_TEMP/next.plan" > "$RUNNER_TEMP/plan.json"
          tofu providers schema -json > "$RUNNER_TEMP/schema.json"
      - name: Check
        id: check
        run: |
          code=0
          pravo check -p rules --source infra --schema "$RUNNER_TEMP/schema.json" \
            --format sarif "$RUNNER_TEMP/plan.json" > pravo.sarif || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          exit "$code"
      # Exit code 5 is a refusal. After any other failure there is no report.
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && (steps.check.outputs.code == '0' || steps.check.outputs.code == '5') }}
        with:
          sarif_file: pravo.sarif
          category: pravo
