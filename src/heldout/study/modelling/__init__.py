"""Models that are chosen, refitted or validated in a study."""
