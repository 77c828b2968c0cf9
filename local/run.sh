#!/usr/bin/env bash
# What every recipe's run.sh calls: the asr-frontend command of this checkout's environment.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYTHON:-$root/.venv/bin/python}
if ! command -v "$python" >/dev/null; then
  echo "run.sh: $python is not there; run 'make install', or set PYTHON" >&2
  exit 2
fi
exec "$python" -P -m frontend "$@"
