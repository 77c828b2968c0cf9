#!/usr/bin/env bash
# --help lists the options; docs/methods.md explains them.
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
exec "$here/../../local/run.sh" train dnn-ssl "$@"
