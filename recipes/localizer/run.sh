#!/usr/bin/env bash
# --help lists the options; docs/localization.md explains them.
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
exec "$here/../../local/python.sh" train_localizer.py "$@"
