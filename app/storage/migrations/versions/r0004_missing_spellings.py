"""Let a dataset remember how each upload of its values spelled a missing one."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("missing", sa.Text))
