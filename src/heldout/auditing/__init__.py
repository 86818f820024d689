"""Checks that find leaks and price them with a quick model."""
