"""A PE's host, its streams, and the launch of kernels."""
