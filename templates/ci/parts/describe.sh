if [ -f "$base/$INTENT" ]; then
  fabricgen diff "$base/$INTENT" "$INTENT" --format markdown > diff.md || refused=$?
else
  echo "This change adds the fabric." > diff.md
fi
if [ "${refused:-0}" = 2 ] && ! fabricgen build "$base/$INTENT" -o "$(mktemp -d)"; then
  # A change that mends a broken intent must be able to pass.
  echo "The intent did not build before this change, so there is nothing to compare." > diff.md
  refused=0
elif [ ! -s diff.md ]; then
  echo "This change could not be described. The job's log says why." > diff.md
fi
