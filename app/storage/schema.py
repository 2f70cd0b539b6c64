"""The tables as they are today. A change here needs a migration, and a test checks that."""

import json
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

REVISION = "0006"


class Json(TypeDecorator[Any]):
    """JSON as ASCII text, which keeps the order of keys and holds any string, NULs included."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


metadata = MetaData()

# Rows are numbered as they arrive, for paging. Times are seconds since 1970 on the database's
# clock, so replicas need not agree on the time.
_Serial = BigInteger().with_variant(Integer, "sqlite")

datasets = Table(
    "datasets",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Json),
    Column("description", Json, nullable=False),
    Column("created_at", Double, nullable=False),
    # By column, the spellings of a missing value in later uploads. It only grows.
    Column("missing", Json),
    # By column, the time zone in a later upload, where the stored table has none. It only grows.
    Column("zones", Json),
    # Pairs of a column's name and its form, of which the last holds. It only grows.
    Column("forms", Json),
)

models = Table(
    "models",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("dataset_id", Text, ForeignKey("datasets.id"), index=True),
    Column("spec", Json, nullable=False),
    Column("job_id", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    # Of a model that came from a file: see `ModelRecord`. Its table may be absent, so its id is
    # here, and `dataset_id` is null.
    Column("origin", Json),
    Column("origin_dataset_id", Text),
)

# `history` lists [model id, since when], the present model first.
names = Table(
    "names",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("model_id", Text, ForeignKey("models.id"), nullable=False, index=True),
    Column("history", Json, nullable=False),
)

# A job's row is the lock for its units, claims and blobs: writers take it first.
jobs = Table(
    "jobs",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("model_id", Text, ForeignKey("models.id"), nullable=False, index=True),
    Column("status", Text, nullable=False, index=True),
    Column("engine", Integer, nullable=False),
    Column("needs_kernels", Boolean, nullable=False, default=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("phase", Text, nullable=False),
    Column("fraction", Double, nullable=False, default=0.0),
    Column("stage_start", Double, nullable=False, default=0.0),
    Column("stage_end", Double, nullable=False, default=0.0),
    Column("busy_seconds", Double, nullable=False, default=0.0),
    Column("cpu_seconds", Double, nullable=False, default=0.0),
    Column("report", Json),
    Column("error", Json),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("served_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("stage_began_at", Double),
)

# The pieces of a job's current stage, and at position PLAN the planning of the next.
PLAN = -1
units = Table(
    "units",
    metadata,
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("fraction", Double, nullable=False, default=0.0),
    Column("checkpoints", Integer, nullable=False, default=0),
    Column("losses", Integer, nullable=False, default=0),
)

# Who is advancing which unit. A worker has at most one claim, and so has a unit.
claims = Table(
    "claims",
    metadata,
    Column("token", Text, primary_key=True),
    Column("worker", Text, nullable=False, unique=True),
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("expires_at", Double, nullable=False),
    UniqueConstraint("job_id", "position"),
)

# `owner` is the id of a dataset or a job.
blobs = Table(
    "blobs",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
