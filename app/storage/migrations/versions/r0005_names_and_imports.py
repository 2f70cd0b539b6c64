"""Names for models, models that came from a file, and time zones from later uploads."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "names",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id"), nullable=False, index=True),
        sa.Column("history", sa.Text, nullable=False),
    )
    op.add_column("models", sa.Column("origin", sa.Text))
    op.add_column("models", sa.Column("origin_dataset_id", sa.Text))
    op.add_column("datasets", sa.Column("zones", sa.Text))
