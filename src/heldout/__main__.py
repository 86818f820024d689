"""`python -m heldout`."""

import sys

from heldout.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
