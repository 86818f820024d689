"""Files and frames in and out, column types, and stable row hashes."""
