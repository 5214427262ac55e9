"""``python -m ascend_cosim`` is the ``ascend-cosim`` command."""

from .cli import main

if __name__ == "__main__":
    main()
