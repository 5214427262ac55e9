"""All that packs a command for the RTL, or reads one of its records."""
