# Checks every change to the fabric. To push, start the dry run, read its log, and start the push.
stages: [check, dry-run, push]

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

variables:
  INTENT: @INTENT@
  # What pip installs: a git URL, or the path of a wheel. A project variable overrides it.
  FABRICGEN_PACKAGE: @PACKAGE@
  # More options of the dry run and the push, such as --limit leaf01 or --allow-outage.
  PUSH_OPTIONS: ""

default:
  image: python:3.12
  before_script:
    - python3 -m venv .venv && . .venv/bin/activate
    - pip install "${FABRICGEN_PACKAGE:?set it to the git URL or wheel of fabricgen}"

check:
  stage: check
  services:
    - name: batfish/batfish
      alias: batfish
  variables:
    BATFISH_HOST: batfish
  script:
    - >-
      fabricgen run "$INTENT" -o build --junit junit.xml --sarif fabric.sarif
      ${BATFISH_HOST:+--batfish "$BATFISH_HOST"}
  artifacts:
    when: always
    paths: [build/report.html, fabric.sarif]
    reports:
      junit: junit.xml

describe:
  stage: check
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      base=$(mktemp -d)
      git archive "$CI_MERGE_REQUEST_DIFF_BASE_SHA" | tar -x -C "$base"
      if [ -f "$base/$INTENT" ]; then
        fabricgen diff "$base/$INTENT" "$INTENT" --format markdown > diff.md || refused=$?
      else
        echo "This change adds the fabric." > diff.md
      fi
      cat diff.md
    # The job's own token cannot comment. Set GITLAB_TOKEN to one with the `api` scope.
    - |
      if [ -n "${GITLAB_TOKEN:-}" ]; then
        curl --fail --silent --show-error --output /dev/null \
          --header "PRIVATE-TOKEN: $GITLAB_TOKEN" --data-urlencode body@diff.md \
          "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
    - exit "${refused:-0}"
  artifacts:
    when: always
    expose_as: fabric change
    paths: [diff.md]

.on-the-devices:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      # A push that fails must not leave the pipeline green.
      allow_failure: false
  # One lasting shell runner that reaches the management network, and knows the devices' host keys.
  # Its folder holds the dry run, the journal and the backups.
  # Give FABRICGEN_USERNAME and FABRICGEN_PASSWORD as protected variables.
  tags: [fabric]
  resource_group: fabric

dry-run:
  extends: .on-the-devices
  stage: dry-run
  environment: {name: fabric, action: prepare}
  script:
    - folder="$HOME/fabricgen/$CI_PROJECT_PATH"
    - read -ra options <<< "$PUSH_OPTIONS"
    - |
      if [[ "$PUSH_OPTIONS" =~ --(commit|drain-hook) ]]; then
        echo "The options may not hold --commit or --drain-hook." && exit 2
      fi
    - fabricgen build "$INTENT" -o "$folder"
    - fabricgen push "$folder" --review "$CI_PIPELINE_ID" "${options[@]}"

# It refuses to run before this pipeline's dry run, or after the devices have changed.
push:
  extends: .on-the-devices
  stage: push
  environment: fabric
  script:
    - folder="$HOME/fabricgen/$CI_PROJECT_PATH"
    - read -ra options <<< "$PUSH_OPTIONS"
    # Another pipeline may have built into the folder meanwhile.
    - fabricgen build "$INTENT" -o "$folder"
    - fabricgen push "$folder" --review "$CI_PIPELINE_ID" --commit "${options[@]}"
