"""`python -m skillkit`, which is how torchrun starts the command."""

from skillkit.cli.main import main

main()
