"""From the trials to a fitted winner, and what its score is worth."""
