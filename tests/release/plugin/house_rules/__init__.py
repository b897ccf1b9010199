"""Another package's rules, written against the first release as its manual showed."""
