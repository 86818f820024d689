"""The cuts themselves, at random or in time."""
