"""`python -m lavender_taichi` is the `lavender` command."""

from lavender_taichi.cli import main

if __name__ == "__main__":
    main()
