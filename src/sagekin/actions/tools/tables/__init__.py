"""Working on the rows of a CSV file or a spreadsheet. Start with `tool.py`."""
