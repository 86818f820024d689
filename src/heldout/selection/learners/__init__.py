"""The built-in learners and users' own, behind one interface."""
