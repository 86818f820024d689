"""Trying candidates within a budget."""
