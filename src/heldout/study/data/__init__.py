"""A study's rows: on their way in, as they are stored, and on their way out."""
