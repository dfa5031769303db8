"""For each kind of result: its tables, findings and CSV rows, and its `KIND` record."""
