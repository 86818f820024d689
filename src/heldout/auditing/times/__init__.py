"""Time order that nobody declared."""
