"""Metrics, intervals, comparison and planning."""
