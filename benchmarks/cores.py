"""Hold a comparison to one thread of one core, so that its CPU times are alike in kind."""

import os

from threadpoolctl import threadpool_limits


def use_one_core() -> None:
    """Libraries loaded later size their thread pools by the one core; child processes share it."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    threadpool_limits(1)
