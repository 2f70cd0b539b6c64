"""A file handed back in its own form, with columns added and its own cells untouched."""
