"""``@kernel``, which marks a Python function as device code."""

from collections.abc import Callable, Sequence

from ...host.launch import Kernel

__all__ = ["kernel"]


def kernel(
    *, ratio: Sequence[int] = (1, 2), ffts: bool = True
) -> Callable[[Callable[..., object]], Kernel]:
    """Mark device code. Each block has ``ratio`` = (cube, vector) cores, and each runs it."""
    return lambda function: Kernel(function, ratio, ffts)
