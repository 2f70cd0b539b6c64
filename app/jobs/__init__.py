"""Running fits: a dispatcher in the API claims units for free workers, which advance them.

All that matters is in the database. The dispatcher, the scheduler and the workers can each be
killed at any moment, and a job goes on from its last checkpoint.
"""
