"""Whether a column holds numbers, dates or text, and its canonical values."""
