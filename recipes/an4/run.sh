#!/usr/bin/env bash
# --help lists the options and the stages; docs/recipes.md explains them.
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
exec "$here/../../local/run.sh" recipe an4 "$@"
