"""Run the analysis and the rules on the files that the user named."""
