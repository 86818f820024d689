"""The one test: what may stop it, how it is scored, and the memory of spent rows."""
