"""Reading a study without changing it."""
