#!/usr/bin/env bash
# What every recipe's run.sh calls: python.sh SCRIPT [options] runs a script of this folder.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYTHON:-$root/.venv/bin/python}
if ! command -v "$python" >/dev/null; then
  echo "run.sh: $python is not there; run 'make install', or set PYTHON" >&2
  exit 2
fi
# --nj counts single-threaded jobs, so results do not depend on it.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 PYTHONUTF8=1
# Freed memory is kept for reuse: asking the kernel for each array anew costs a tenth of the time.
export MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=536870912

exec "$python" "$root/local/$1" "${@:2}"
