"""Small blocks that the units share."""
