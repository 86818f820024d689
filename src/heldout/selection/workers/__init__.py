"""Where fits run: threads, processes, a user's executor or a Dask cluster."""
