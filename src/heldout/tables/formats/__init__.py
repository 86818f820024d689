"""Each format of file, and each library's frames, opened as cells."""
