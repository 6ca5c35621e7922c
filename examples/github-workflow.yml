# Save as .github/workflows/models.yml in the repository that holds your models.
name: Models

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # The merge commit's first parent is the base branch.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install llmsize
        # Set this repository variable to what pip should install: a Git URL, a wheel or a path.
        env:
          LLMSIZE_SOURCE: ${{ vars.LLMSIZE_SOURCE }}
        run: pip install "$LLMSIZE_SOURCE"

      - name: Annotate the pull request
        run: llmsize check models/ --format github

      - name: Compare the main model with the base branch
        if: ${{ !cancelled() }}
        run: |
          git show HEAD^1:models/main/config.json > "$RUNNER_TEMP/base.json"
          llmsize check models/main --baseline "$RUNNER_TEMP/base.json" --max-growth 5% \
            --format markdown >> "$GITHUB_STEP_SUMMARY"
