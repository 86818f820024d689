"""Groups that nobody declared."""
