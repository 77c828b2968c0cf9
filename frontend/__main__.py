"""`python -m frontend` is the `asr-frontend` command."""

import sys

from frontend.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
