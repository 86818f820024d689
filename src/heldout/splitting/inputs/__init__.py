"""What `split` and `Folds` are given: columns, arrays and matrices."""
