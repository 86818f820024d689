"""From the rows' influences to intervals."""
