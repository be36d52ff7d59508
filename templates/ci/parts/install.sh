# pip would fetch a bare name from whoever holds it on the package index.
if [[ ! "${FABRICGEN_PACKAGE:-}" =~ /|\.whl$|\.tar\.gz$ ]]; then
  echo "Set FABRICGEN_PACKAGE in this pipeline's file to fabricgen's git URL or a wheel's path."
  exit 2
fi
# A new environment each time, because pip keeps old code that has the same version number.
venv="${RUNNER_TEMP:-$PWD}/.fabricgen-venv"
python3 -m venv --clear "$venv" || exit
"$venv/bin/pip" install --quiet "$FABRICGEN_PACKAGE" || exit
