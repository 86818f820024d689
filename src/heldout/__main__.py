"""`python -m heldout`."""

import sys

from heldout.cli.app import script

if __name__ == "__main__":
    sys.exit(script())
