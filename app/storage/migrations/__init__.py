"""Alembic's scripts. To change a table, add a file to `versions/` and raise `schema.REVISION`."""
