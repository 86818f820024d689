"""The ledger, stored files, the seal and the life cycle: the only way to a test label."""
