"""Learners, the search, the training loop and the diagnosis."""
