#!/usr/bin/env bash
# Installs conda-forge's build of Kaldi in the folder $1, with micromamba, mamba or conda.
set -euo pipefail
for installer in micromamba mamba conda; do
  if command -v "$installer" >/dev/null; then
    exec "$installer" create --quiet --yes --prefix "$PWD/$1" --override-channels \
      --channel conda-forge 'kaldi=5.5.1172=cpu*'
  fi
done
echo "install_kaldi.sh: Kaldi comes from conda-forge, so install micromamba, mamba or conda" >&2
exit 1
