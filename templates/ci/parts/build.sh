fabricgen build "$INTENT" -o "$folder" || exit
if [ "$(sha256sum < "$folder/manifest.json" | cut -c1-64)" != "$CHECKED_MANIFEST" ]; then
  echo "These are not the files that were checked. Pin FABRICGEN_PACKAGE to a commit, and run again."
  exit 1
fi
