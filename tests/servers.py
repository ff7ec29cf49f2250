"""Starts real servers on loopback, for tests that are skipped where the program is missing."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed; `make servers` installs it")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(command, port=None, **options):
    """In a process group of its own, which is killed on the way out."""
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        if port:
            wait_for(lambda: listens(port) or process.poll() is not None, command[0])
            assert process.poll() is None, f"{command[0]} did not start"
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
