"""Failures that are not the program's fault. Bad usage is ``ascend_models``' ``UsageError``."""

__all__ = ["ToolchainError"]


class ToolchainError(Exception):
    """A tool is missing, or could not be installed, or failed. The command exits with status 3."""
