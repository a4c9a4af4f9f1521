"""`python -m sagekin`."""

from sagekin.interfaces.cli import main

main()
