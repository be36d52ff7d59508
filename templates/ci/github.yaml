# Checks every change to the fabric. To push, run this workflow by hand on the default branch,
# read the summary of its dry run, and then approve the push.
name: fabric

on:
  pull_request:
  push:
    branches: [main, master]
  workflow_dispatch:
    inputs:
      options:
        description: More options of the push, such as --limit leaf01 or --allow-outage
        default: ""

env:
  INTENT: @INTENT@
  # What pip installs: a git URL, or the path of a wheel. Default: the repository variable.
  FABRICGEN_PACKAGE: @PACKAGE@

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
      security-events: write
    services:
      batfish:
        image: batfish/batfish
        ports: ["127.0.0.1:9996:9996"]
    env:
      BATFISH_HOST: 127.0.0.1
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install fabricgen
        run: pip install "${FABRICGEN_PACKAGE:?set it to the git URL or wheel of fabricgen}"
      - name: Build, verify and hold against the gates
        run: >-
          fabricgen run "$INTENT" -o build --junit junit.xml --sarif fabric.sarif
          ${BATFISH_HOST:+--batfish "$BATFISH_HOST"}
      - name: Describe the change
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          BASE_SHA: ${{ github.event.pull_request.base.sha }}
        run: |
          base=$(mktemp -d)
          git archive "$BASE_SHA" | tar -x -C "$base"
          if [ -f "$base/$INTENT" ]; then
            fabricgen diff "$base/$INTENT" "$INTENT" --format markdown > diff.md || refused=$?
          else
            echo "This change adds the fabric." > diff.md
          fi
          cat diff.md >> "$GITHUB_STEP_SUMMARY"
          exit "${refused:-0}"
      - name: Comment on the pull request
        # The token of a fork's pull request cannot write.
        if: >-
          ${{ !cancelled() && hashFiles('diff.md') != ''
          && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file diff.md --edit-last --create-if-none
      - name: Upload the findings
        if: ${{ !cancelled() && hashFiles('fabric.sarif') != '' }}
        # Private repositories need code scanning turned on for this.
        continue-on-error: true
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: fabric.sarif
      - name: Keep the report and the JUnit results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: fabric
          path: |
            build/report.html
            junit.xml

  dry-run:
    needs: check
    if: >-
      github.event_name == 'workflow_dispatch'
      && github.ref_name == github.event.repository.default_branch
    # One lasting runner, the same for both jobs, that reaches the management network and knows the
    # devices' host keys. Its folder holds the dry run, the journal and the backups.
    runs-on: self-hosted
    # It needs the logins too, but no reviewers. Allow only the default branch to use it.
    environment: fabric-dry-run
    concurrency: fabric-push
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install fabricgen
        run: pip install "${FABRICGEN_PACKAGE:?set it to the git URL or wheel of fabricgen}"
      - name: Show what would change
        env:
          FABRICGEN_USERNAME: ${{ secrets.FABRICGEN_USERNAME }}
          FABRICGEN_PASSWORD: ${{ secrets.FABRICGEN_PASSWORD }}
          PUSH_OPTIONS: ${{ inputs.options }}
        # Naming the shell makes a failure before the pipe fail the step.
        shell: bash
        run: |
          folder="$HOME/fabricgen/$GITHUB_REPOSITORY"
          read -ra options <<< "$PUSH_OPTIONS"
          if [[ "$PUSH_OPTIONS" =~ --(commit|drain-hook) ]]; then
            echo "The options may not hold --commit or --drain-hook." && exit 2
          fi
          fabricgen build "$INTENT" -o "$folder"
          fabricgen push "$folder" --review "$GITHUB_RUN_ID" "${options[@]}" | tee dry-run.txt
          # GitHub drops a summary of more than 1 MiB. The log has all of it.
          tail -n 4000 dry-run.txt | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"

  push:
    needs: dry-run
    runs-on: self-hosted
    # Give this environment required reviewers, and keep the secrets in it.
    environment: fabric
    concurrency: fabric-push
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install fabricgen
        run: pip install "${FABRICGEN_PACKAGE:?set it to the git URL or wheel of fabricgen}"
      - name: Push what the dry run showed
        env:
          FABRICGEN_USERNAME: ${{ secrets.FABRICGEN_USERNAME }}
          FABRICGEN_PASSWORD: ${{ secrets.FABRICGEN_PASSWORD }}
          PUSH_OPTIONS: ${{ inputs.options }}
        # Another run may have built into the folder meanwhile.
        run: |
          folder="$HOME/fabricgen/$GITHUB_REPOSITORY"
          read -ra options <<< "$PUSH_OPTIONS"
          fabricgen build "$INTENT" -o "$folder"
          fabricgen push "$folder" --review "$GITHUB_RUN_ID" --commit "${options[@]}"
