"""Users' labels and predictions, checked and encoded."""
