"""What runs inside a simulator process."""
