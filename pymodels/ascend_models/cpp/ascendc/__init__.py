"""What stands behind ``kernel_operator.h``. docs/ascend-c.md is the manual."""

__all__: list[str] = []
