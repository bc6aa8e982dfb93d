"""What the three parts share: errors, files, tables, reports and the runner."""
