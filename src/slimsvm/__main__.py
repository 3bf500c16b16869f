"""`python -m slimsvm`."""

from slimsvm.cli import main

main()
