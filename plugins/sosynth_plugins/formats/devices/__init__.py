"""What the importers of wearable devices share, and their files that are not delimited text."""
