"""What a cut must know of each row: its key, copies, group, time and stratum."""
