"""Datasets, models and jobs in SQL: SQLite by default, PostgreSQL for several machines."""
