"""One candidate on one fold."""
