"""Results as numbers for other programs: CSV and JSON."""
