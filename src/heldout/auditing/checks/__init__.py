"""One check a file. Each takes an `Inquiry`, and yields findings."""
