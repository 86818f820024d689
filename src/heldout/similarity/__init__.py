"""Copies and near-copies of rows, texts and images."""
