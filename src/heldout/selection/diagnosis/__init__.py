"""What a validation score is worth, and what holds a model back."""
