"""The driver of the UDMA engine."""
