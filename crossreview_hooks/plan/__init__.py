"""Plans: their files, their log, and the documents that govern them."""
