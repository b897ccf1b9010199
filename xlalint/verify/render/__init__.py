"""The verdicts as a table and as an HTML page."""
