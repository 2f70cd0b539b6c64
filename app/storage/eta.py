"""How long a running job still needs."""

from typing import Any

from sqlalchemy import Row

# Until its last stage a fit is still choosing its size, so nobody knows how much work is to come.
_LAST_STAGE_END = 0.95
_MIN_FRACTION = 0.1
_MIN_SECONDS = 2.0


def eta_seconds(job: Row[*tuple[Any, ...]]) -> float | None:
    """Extrapolate the pace of the last stage. `job` is a row of `jobs`."""
    if job.status != "running" or job.stage_began_at is None or job.stage_end < _LAST_STAGE_END:
        return None
    done = (job.fraction - job.stage_start) / max(job.stage_end - job.stage_start, 1e-9)
    seconds = float(job.served_at - job.stage_began_at)  # `served_at` is the last checkpoint.
    if not _MIN_FRACTION <= done < 1 or seconds < _MIN_SECONDS:
        return None
    return round(seconds * (1 - float(done)) / float(done), 1)
