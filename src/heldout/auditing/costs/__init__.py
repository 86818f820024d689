"""What a leak is worth to a quick model."""
