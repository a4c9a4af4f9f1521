"""Reading people's files into records, one importer to a format."""
