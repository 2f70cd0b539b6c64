"""Mark that models may be in format 2, so that a program which cannot read those refuses to start.

No table changes. Models of format 1 stay as they are, and are rewritten in memory when read.
"""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
