"""Pictures of a run: the Perfetto timeline, and waves for GTKWave."""
