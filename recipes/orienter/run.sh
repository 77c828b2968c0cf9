#!/usr/bin/env bash
# --help lists the options; docs/orientation.md explains them.
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
exec "$here/../../local/run.sh" train orienter "$@"
