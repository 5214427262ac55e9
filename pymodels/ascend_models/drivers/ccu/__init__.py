"""The driver of the CCU."""
