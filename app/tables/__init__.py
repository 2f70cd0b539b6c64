"""From a file or JSON rows to typed columns."""
