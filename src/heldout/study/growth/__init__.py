"""Rows, predictions and labels that come after the first split."""
