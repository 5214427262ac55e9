"""What every layer shares: errors, findings, origins, and the words of a report."""
