# Copy this to .github/workflows/. Each night it takes the backlog's next ready rows to pull
# requests, and on each pull request it proves autoland's commits again.
#
# It needs these in the repository's settings:
#   AUTOLAND_URL       a variable: the address of autoland's own repository
#   AUTOLAND_TOKEN     a secret: a token that may write contents, issues and pull requests, and read
#                      CI. With Actions' own token, no CI would start on the pull requests.
#   ANTHROPIC_API_KEY  a secret: the agent's key
name: autoland

on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:
  pull_request:

permissions:
  contents: read

env:
  INSTALLER: ${{ vars.AUTOLAND_URL }}/releases/latest/download/autoland-installer.sh

jobs:
  backlog:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    steps:
      # Git keeps this token, and pushes the branches and the claims with it. The sandbox hides it.
      - uses: actions/checkout@v6
        with:
          token: ${{ secrets.AUTOLAND_TOKEN }}
      - run: curl -fsSL "$INSTALLER" | sh
      - run: npm install --global @anthropic-ai/claude-code
      # Install your project's tools here.
      - name: Work on the backlog
        # 3 means that something waits for a person, and 4 that a cap was reached.
        run: autoland backlog --live --start-within 3h --max-cost 20 || [[ $? == [34] ]]
        env:
          GH_TOKEN: ${{ secrets.AUTOLAND_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  verify:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    env:
      # The checks come from the base, which the pull request's author cannot move.
      RANGE: origin/${{ github.base_ref }}..HEAD
    steps:
      # The head itself, not GitHub's trial merge. Its code is run, so it gets no token.
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - run: curl -fsSL "$INSTALLER" | sh
      # Install your project's tools here.
      - name: Prove autoland's commits
        # `verify` fails a range that has none, as a person's pull request does.
        run: |
          commits=$(git rev-list --grep='^Autoland-' "$RANGE")
          if [ -n "$commits" ]; then autoland verify "$RANGE"; fi
