if [[ "${PUSH_OPTIONS:-}" =~ --(commit|review|drain-hook) ]]; then
  echo "The options may not hold --commit, --review or --drain-hook."
  exit 2
fi
# Taken for false, a mistyped PUSH_QOS_ONLY would push everything.
for name in PUSH_QOS_ONLY PUSH_ALLOW_OUTAGE PUSH_ALLOW_UNCONFIRMED; do
  if [[ ! "${!name:-false}" =~ ^(true|false)$ ]]; then
    echo "$name must be true or false."
    exit 2
  fi
done
# The options may fill several lines, and `read` takes only one.
read -ra flags <<< "$(tr '\r\n' '  ' <<< "${PUSH_OPTIONS:-}")"
if [ -n "${PUSH_LIMIT:-}" ]; then flags+=(--limit "$PUSH_LIMIT"); fi
if [ "${PUSH_QOS_ONLY:-}" = true ]; then flags+=(--qos-only); fi
if [ "${PUSH_ALLOW_OUTAGE:-}" = true ]; then flags+=(--allow-outage); fi
if [ "${PUSH_ALLOW_UNCONFIRMED:-}" = true ]; then flags+=(--allow-unconfirmed); fi
if [ -n "${FABRICGEN_DRAIN_HOOK:-}" ]; then flags+=(--drain-hook "$FABRICGEN_DRAIN_HOOK"); fi
