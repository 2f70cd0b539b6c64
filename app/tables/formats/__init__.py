"""One reader for each file format. Each gives rows or columns of raw cells."""
