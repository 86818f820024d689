"""A study's folder: its ledger, its files, and the state that they add up to."""
