"""A program whose orderly stop never ends must end all the same."""

import signal
import subprocess
import sys

import pytest

STUCK = """
import sys, time
from app.jobs import signals
signals._TIMEOUT_SECONDS = float(sys.argv[1])
signals.stop_when_signalled(lambda: print("stopping", flush=True))
print("running", flush=True)
for _ in range(1000):
    time.sleep(0.1)
"""


@pytest.mark.parametrize(("patience", "again"), [(0.1, None), (3600, signal.SIGINT)])
def test_a_stuck_stop_ends_with_its_time_or_a_second_ctrl_c(patience, again):
    command = [sys.executable, "-c", STUCK, str(patience)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout.readline() == "running\n"
        program.terminate()
        assert program.stdout.readline() == "stopping\n"
        if again:
            program.send_signal(again)

        assert program.wait(60) == 1
