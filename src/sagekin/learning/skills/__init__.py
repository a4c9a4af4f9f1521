"""Skills that change only through a verified record, and only for the better."""
