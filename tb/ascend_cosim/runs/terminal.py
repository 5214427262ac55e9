"""Where progress, and a program's own input and output, go."""

import sys

__all__ = ["Terminal", "Transcript"]


class Terminal:
    """This process's standard streams."""

    def progress(self, text: str) -> None:
        """A slow step of set-up or of a build has begun."""
        print(text, file=sys.stderr, flush=True)

    def simulating(self, name: str) -> None:
        """The build is ready, and the run begins."""

    def hand_over(self) -> None:
        """Another program is about to use the terminal."""

    def write(self, stream: str, text: str) -> None:
        print(text, end="", file=sys.stdout if stream == "stdout" else sys.stderr, flush=True)

    def read_line(self, prompt: str) -> str:
        """Empty at the end of the input."""
        try:
            return f"{input(prompt)}\n"
        except (EOFError, OSError, RuntimeError):  # The last two: stdin is captured or closed.
            return ""


class Transcript(Terminal):
    """Keeps the end of a program's output, and gives it no input."""

    _MOST_CHARACTERS = 1 << 16

    def __init__(self) -> None:
        self.text = ""

    def write(self, stream: str, text: str) -> None:
        self.text = (self.text + text)[-self._MOST_CHARACTERS :]

    def read_line(self, prompt: str) -> str:
        return ""
