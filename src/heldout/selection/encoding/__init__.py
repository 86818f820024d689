"""Columns of each kind as numbers that a learner can read."""
