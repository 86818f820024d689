"""Rows, copies, groups and times into parts and folds."""
