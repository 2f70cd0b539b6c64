"""From raw cells to columns of numbers, dates or labels."""
