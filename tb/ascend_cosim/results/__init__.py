"""A run's result, as an object, as result.json and in words."""
