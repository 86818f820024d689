"""Parts after the first split: new rows, and rows that move."""
