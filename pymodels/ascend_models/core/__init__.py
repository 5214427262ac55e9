"""The machinery under ``acl`` and ``cce``, for the other libraries to build on. Not public."""
