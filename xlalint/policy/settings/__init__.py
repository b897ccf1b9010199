"""Find, read and combine settings files and flags."""
