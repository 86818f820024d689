"""A machine-learning score that people can believe."""
