"""Each metric's value, and each row's influence on it."""
