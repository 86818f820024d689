"""Giving rows their parts, first and again."""
