"""For each kind of result: its `page` of tables and findings, and its `rows` for a spreadsheet."""
