"""Tables into files: exports, predictions and a study's own copy."""
