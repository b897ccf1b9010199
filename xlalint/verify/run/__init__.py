"""Run the program as written and corrected, and leave the user's files as they were."""
