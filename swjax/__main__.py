"""`python -m swjax` is the `swjax` command."""

import sys

from swjax.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
