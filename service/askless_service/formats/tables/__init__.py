"""Files of rows and columns: CSV and its kin, and xlsx."""
