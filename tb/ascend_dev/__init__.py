"""Sign-off and benchmarks. They need a checkout, so the wheel leaves them out."""
