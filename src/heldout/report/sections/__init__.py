"""Each part of a report, from result objects to the blocks of a document."""
