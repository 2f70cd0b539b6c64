"""Where the table lies among the rows of a sheet or a text file."""
