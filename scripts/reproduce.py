"""`swjax reproduce`, from a checkout."""

import sys

from swjax.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["reproduce", *sys.argv[1:]]))
