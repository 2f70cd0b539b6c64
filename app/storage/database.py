"""Connections, transactions and migrations: all that differs between SQLite and PostgreSQL."""

import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Executable,
    Select,
    Table,
    create_engine,
    event,
    exc,
    inspect,
    literal_column,
    make_url,
)

from app.errors import StorageFullError, UnavailableError
from app.settings import MIB, Settings
from app.storage.schema import REVISION
from core.values import Note

_LOCK_SECONDS = 30
_BATCH_PAGES = 2048
_FULL = Note(
    "storage_full",
    "The database's disk is full, and nothing was changed. Free some space, or delete models and"
    " datasets, then try again.",
)
_READ_ONLY = Note(
    "database_read_only",
    "The database is read-only, so nothing can be stored. Make its file and folder writable, or "
    "name a PostgreSQL server and user that may write.",
)
_CORRUPT = Note("database_damaged", "The database's file is damaged. Restore it from a backup.")
_SILENT = Note("database_silent", "The database is not answering. Try again in a few seconds.")
# It frees a job's row from a machine that vanished while holding it. It is set in each transaction
# because PgBouncer refuses it for a connection.
_IDLE_TIMEOUT = "idle_in_transaction_session_timeout"
_MIGRATION_LOCK = 0x4552524F52424152  # Any number that no other program uses: "ERRORBAR".
_NOW = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400.0)",
    "postgresql": "date_part('epoch', clock_timestamp())",
}


class UnusableStoreError(Exception):
    """The store cannot be opened, and waiting will not help. The message says what to change."""


class Database:
    """An engine whose failures come out as `StorageFullError` or `UnavailableError`."""

    def __init__(self, settings: Settings) -> None:
        url = locate(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgresql_engine(url)
        self._file = Path(url.database or "")
        self._sets_timeout = _IDLE_TIMEOUT not in str(url.query.get("options"))
        self._texts: dict[Executable, str] = {}
        self._mutex: Engine | None = None
        if self.is_sqlite and has_wal_reset_race(sqlite3.sqlite_version_info):
            self._mutex = _pooled_sqlite(url.set(database=f"{url.database}-lock"))
        self.now: ColumnElement[float] = literal_column(_NOW[url.get_backend_name()], Double)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Yield a connection on which each statement sees one consistent state."""
        with self._translating(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True, size: int = 0) -> Iterator[Connection]:
        """Run one transaction that adds `size` bytes of blobs.

        A power cut may undo it, whole, unless it is `durable`.
        """
        if size and self.is_sqlite and not self._has_room(size):
            self.shrink()
            if not self._has_room(size):
                raise StorageFullError(_FULL)
        with self._translating(), self._alone(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
                # A transaction that starts as a reader cannot wait for the write lock later.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                local = [f"{_IDLE_TIMEOUT} = 120000"] * self._sets_timeout
                local += ["synchronous_commit = off"] * (not durable)
                connection.exec_driver_sql("".join(f"SET LOCAL {each};" for each in local) or ";")
            yield connection
            connection.commit()

    def first(self, statement: Select[*tuple[Any, ...]], **parameters: str) -> Sequence[Any] | None:
        """A row of plain values. SQLite's driver is asked directly, which is much quicker."""
        if self.is_sqlite:
            if statement not in self._texts:
                self._texts[statement] = str(statement)
            # On any fault the usual way follows, and explains it.
            with (
                self._translating(),
                suppress(sqlite3.Error),
                closing(self.engine.raw_connection()) as raw,
            ):
                rows = raw.cursor().execute(self._texts[statement], parameters).fetchall()
                return rows[0] if rows else None
        with self.read() as connection:
            return connection.execute(statement, parameters).first()

    def try_writing(self, statement: Executable) -> None:
        """Run a write that changes nothing. Another writer at work is proof enough: do not wait."""
        with self.read() as connection:
            if not self.is_sqlite:
                connection.execute(statement)
                return
            with _waiting(connection, 0):
                try:
                    connection.execute(statement)
                except exc.OperationalError as error:
                    if _sqlite_code(error.orig) != sqlite3.SQLITE_BUSY:
                        raise

    def insert_new(self, connection: Connection, table: Table, **values: Any) -> bool:
        """Insert a row unless it would break a unique key; report whether it went in."""
        from sqlalchemy.dialects import postgresql, sqlite

        statement = sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)
        statement = statement.values(**values).on_conflict_do_nothing()
        return connection.execute(statement.returning(*table.primary_key)).first() is not None

    def shrink(self) -> None:
        """Give freed space back to the disk unless it is locked. PostgreSQL vacuums itself."""
        if not self.is_sqlite:
            return
        with (
            suppress(sqlite3.Error, exc.SQLAlchemyError),
            closing(sqlite3.connect(self._file, timeout=0.2)) as raw,
        ):
            with self._alone(0.2):
                raw.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            # In batches: moving pages takes room in the log, and keeps other writers waiting.
            for _ in range(0, raw.execute("PRAGMA freelist_count").fetchone()[0], _BATCH_PAGES):
                with self._alone(0.2):
                    raw.executescript(f"PRAGMA incremental_vacuum({_BATCH_PAGES})")
                    raw.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, file: Path) -> None:
        """Write a consistent copy of a SQLite database, which may be in use, to a new file."""
        with self.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))

    def revision(self) -> str | None:
        """Return the revision of the tables, or None for an empty database."""
        with self.read() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if found is not None and found > REVISION:
            raise UnusableStoreError(
                f"The database was written by a newer Errorbar (its tables are at revision {found},"
                f" this program knows {REVISION}). Upgrade, or restore an earlier backup."
            )
        return None if found is None else str(found)

    def migrate(self) -> None:
        """Bring the tables up to date. Replicas that start together take turns."""
        if self.revision() == REVISION:
            return
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "app.storage:migrations")
        with self.write() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def close(self) -> None:
        for engine in filter(None, (self.engine, self._mutex)):
            engine.dispose()

    @contextmanager
    def _alone(self, seconds: float = _LOCK_SECONDS) -> Iterator[None]:
        """Keep other threads and processes from committing or checkpointing, if SQLite needs that.

        A commit may checkpoint after it has let go of SQLite's own lock. The lock here is that of a
        second, empty database.
        """
        if self._mutex is None:
            yield
            return
        with self._mutex.connect() as connection:
            with _waiting(connection, seconds):
                connection.exec_driver_sql("PRAGMA journal_mode=MEMORY")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield

    def _has_room(self, size: int) -> bool:
        """Keep a margin, because on a disk with no room at all SQLite cannot even delete."""
        disk = shutil.disk_usage(self._file.parent)
        log = 0
        with suppress(FileNotFoundError):
            log = Path(f"{self._file}-wal").stat().st_size
        # New pages go to the log and then to the file, as do those that are in the log now.
        return disk.free > 2 * size + log + min(32 * MIB, disk.total // 10)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", None)
            state, code = getattr(cause, "sqlstate", None), _sqlite_code(cause)
            if _is_disk_full(cause):
                self.shrink()  # The refused write may have enlarged the write-ahead log.
                raise StorageFullError(_FULL) from error
            if state in ("25006", "42501") or code in (
                sqlite3.SQLITE_READONLY,
                sqlite3.SQLITE_CANTOPEN,
            ):
                self.close()  # A connection stays read-only after the cause has gone.
                raise UnavailableError(_READ_ONLY) from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise UnavailableError(_CORRUPT) from error
            lost = getattr(error, "connection_invalidated", False) or state == "25P03"
            if not lost and not isinstance(
                error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError
            ):
                raise
            raise UnavailableError(_SILENT) from error


def has_wal_reset_race(version: tuple[int, int, int]) -> bool:
    """Whether a checkpoint that overlaps another connection's commit can corrupt the file.

    See "The WAL-Reset Bug" in sqlite.org/wal.html.
    """
    return version < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(version[:2], (3, 51, 3))


@contextmanager
def _waiting(connection: Connection, seconds: float) -> Iterator[None]:
    """Wait this long for SQLite's locks, in place of the usual time."""
    if seconds == _LOCK_SECONDS:
        yield
        return
    connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * seconds:.0f}")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * _LOCK_SECONDS}")


def _sqlite_code(cause: BaseException | None) -> int:
    """The primary result code, which is the low byte of an extended one."""
    return int(getattr(cause, "sqlite_errorcode", 0)) & 0xFF


def locate(settings: Settings) -> URL:
    """Return the database's address: the one that is set, else a file in the data folder."""
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "errorbar.db"))
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise UnusableStoreError(
        "ERRORBAR_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE or"
        " sqlite:///FILE."
    )


def _is_disk_full(cause: BaseException | None) -> bool:
    return getattr(cause, "sqlstate", None) == "53100" or getattr(
        cause, "sqlite_errorcode", None
    ) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)


def _postgresql_engine(url: URL) -> Engine:
    # The timeouts free this process from a server that vanished. Without an encoding, a SQL_ASCII
    # database would answer in bytes. The address's own options win.
    defaults = {"connect_timeout": "5", "tcp_user_timeout": "30000", "client_encoding": "utf8"}
    return create_engine(
        url.update_query_dict({k: v for k, v in defaults.items() if k not in url.query}),
        # Behind a pooler, a prepared statement would be looked for on another connection.
        connect_args={"prepare_threshold": None},
        pool_pre_ping=True,
        pool_size=8,
        max_overflow=8,
        hide_parameters=True,
    )


def _sqlite_engine(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # The first with RETURNING.
        raise UnusableStoreError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed. Use a "
            "newer Python, or PostgreSQL through ERRORBAR_DATABASE_URL."
        )
    try:
        Path(url.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UnusableStoreError(
            f"The data folder cannot be made ({error.strerror}). Choose another with --data-dir."
        ) from error
    engine = _pooled_sqlite(url)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _pooled_sqlite(url: URL) -> Engine:
    return create_engine(
        url,
        connect_args={"timeout": _LOCK_SECONDS, "isolation_level": None},
        pool_size=16,
        max_overflow=48,
        hide_parameters=True,
    )


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    deadline = time.monotonic() + _LOCK_SECONDS
    while connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
        # SQLite does not wait for the lock that a change of journal needs, so two servers that
        # create one file at the same moment have to.
        try:
            connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
            connection.execute("PRAGMA journal_mode=WAL").fetchone()
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute(f"PRAGMA journal_size_limit={16 * MIB}")
    # Overwriting freed pages would make deleting need as much room as it frees.
    connection.execute("PRAGMA secure_delete=FAST")
