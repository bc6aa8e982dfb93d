"""``python -m obliq``."""

from obliq.cli import main

if __name__ == "__main__":
    main()
