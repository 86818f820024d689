"""Later rows beside the training rows."""
