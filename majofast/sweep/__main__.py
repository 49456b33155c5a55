"""`python -m majofast.sweep`, the same as `majofast sweep`."""

import sys

from majofast.cli.main import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
