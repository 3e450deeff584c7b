# Fails a pull request that breaks access.yaml or opens one team to another.
# It needs no cluster and no secret.
name: access
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  access:
    runs-on: ubuntu-latest
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v4

      # Set these two repository variables to where your copy of agentlab is.
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.AGENTLAB_REPOSITORY }}
          ref: ${{ vars.AGENTLAB_REF }}
          path: .agentlab
      - uses: actions/setup-go@v5
        with:
          go-version-file: .agentlab/go.mod
          cache-dependency-path: .agentlab/go.sum
      - name: Build agentlab
        run: go install -C .agentlab ./cmd/kubectl-agentlab ./cmd/agentlab-server

      - name: Check the expectations
        run: kubectl agentlab test -f access.yaml --ephemeral --apply rbac -o markdown > access.md
      - name: Check that teams stay apart
        if: ${{ !cancelled() }}
        run: kubectl agentlab tenants-test --discover --label example.com/team --ephemeral --apply rbac -o markdown >> access.md

      - name: Summarize
        if: ${{ !cancelled() }}
        run: cat access.md >> "$GITHUB_STEP_SUMMARY"
      # A fork's pull request gets a token that may not comment.
      - name: Comment
        if: ${{ failure() && !github.event.pull_request.head.repo.fork }}
        run: gh pr comment "$NUMBER" --body-file access.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
