"""Times with and without a zone, so that one clock time means one moment to a model."""

from collections.abc import Mapping

from app.tables.columns.dates import Moment
from app.tables.table import NO_ZONE, zone_name
from app.tables.text import quote
from core.values import Note


def column_zone(name: str, moments: Mapping[str, Moment]) -> tuple[int | str, list[Note]]:
    """The zone of a column's latest time. Where some times have none, they are taken as UTC."""
    zoned = [(moment.seconds, moment.offset) for moment in moments.values()]
    offsets = [(seconds, offset) for seconds, offset in zoned if offset is not None]
    if not offsets:
        return NO_ZONE, []
    if len(offsets) == len(moments):
        return max(offsets)[1], []
    bare = next(text for text, moment in moments.items() if moment.offset is None)
    message = (
        f"In column {quote(name)} only some times have a zone. The others, such as {quote(bare)}, "
        "were taken as UTC. If they are not, add their zone."
    )
    return 0, [_note(name, message)] if any(offset for _, offset in offsets) else []


def to_trained_zone(
    name: str, trained: int | str | None, bare: bool, zoned: bool
) -> tuple[int, list[Note]]:
    """The seconds to take from times without a zone, with a warning if training differed.

    `bare` and `zoned` say whether the new rows have times without a zone, and times with one.
    """
    if isinstance(trained, int) and bare:
        zone = zone_name(trained)
        message = (
            f"Times in column {quote(name)} have no zone, so they were read in that of the latest "
            f"training row, {zone}. To be sure, write them as 2024-01-31T14:00{zone}."
        )
        return trained, [_note(name, message)]
    if trained == NO_ZONE and zoned:
        message = (
            f"Times in column {quote(name)} have a zone and were moved to UTC, but the training "
            "rows had none. If those were not in UTC, send times on their clock, without a zone."
        )
        return 0, [_note(name, message)]
    return 0, []


def _note(name: str, statement: str) -> Note:
    return Note("time_zone", statement, {"column": name})
