#!/usr/bin/env bash
# Builds a second environment in the folder $1, with real k2 and what the search needs.
# k2's only working wheel on PyPI is built for Python 3.11 and torch 1.13.1. Left to itself, pip
# picks a broken one of the same version, so the file is taken by name from pip's index.
set -euo pipefail
wheel=k2-1.23.4-py3.11-none-any.whl
python=${K2_PYTHON:-python3.11}
if ! command -v "$python" >/dev/null; then
  echo "install_k2.sh: k2 needs Python 3.11; install it, or name it in K2_PYTHON" >&2
  exit 1
fi
"$python" -m venv "$1"
pip=$1/bin/pip
pins=$(grep -E '^kaldi(align|fst|lm|[-_]decoder)==' "$(dirname "$0")/../constraints.txt")
# shellcheck disable=SC2086
"$pip" install --quiet torch==1.13.1 'numpy<2' $pins scipy safetensors joblib tqdm graphviz pytest
link=$("$pip" index versions k2 -vv 2>&1 | grep -oE "[a-z]+://[^ ]*/$wheel" | sed -n 1p) || true
if [[ -z $link ]]; then
  echo "install_k2.sh: pip's index does not list $wheel" >&2
  exit 1
fi
"$pip" install --quiet --no-deps "$link"
