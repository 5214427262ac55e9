"""Many runs at once, on this machine's cores or on a Dask cluster.

``batch`` runs a few requests as the cocotb tests of one process; ``local`` and ``cluster`` spread
batches; ``campaign`` keeps the attempts on disk; ``search`` and ``shrink`` choose schedules;
``causes``, ``junit`` and ``sweep`` make sense of the attempts; ``calibration`` fits a timing to
measurements.
"""
