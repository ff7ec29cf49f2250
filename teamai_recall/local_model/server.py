"""Serves one bundle on a private socket, one JSON line each way, until it has been idle for a while."""

import contextlib
import fcntl
import json
import os
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from teamai_recall.local_model.layout import socket_path

IDLE_SECONDS = 1800
IDLE_SECONDS_WHEN_BROKEN = 3
LOCK_ATTEMPTS = 20

Answer = Callable[[dict[str, Any]], dict[str, Any]]


class _Handler(socketserver.StreamRequestHandler):
    server: "_Server"
    timeout = 10

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            line = self.rfile.readline()
            self.server.last_call = time.monotonic()
            try:
                reply = self.server.answer(json.loads(line))
            except Exception as error:  # The caller falls back, and shows this as the reason.
                reply = {"error": f"{type(error).__name__}: {error}"}
            self.wfile.write(json.dumps(reply).encode() + b"\n")


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128
    timeout = 1

    def __init__(self, path: str, answer: Answer) -> None:
        super().__init__(path, _Handler)
        self.answer, self.last_call = answer, time.monotonic()


def serve(bundle: str, digest: str, index_folder: str) -> None:
    path = socket_path(digest)
    with open(f"{path}.lock", "a") as lock:
        if not _take(lock.fileno()):
            return
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        threading.Thread(target=_show_life, args=[lock.fileno()], daemon=True).start()
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        answer, healthy = _load(bundle, digest, index_folder)
        with _Server(path, answer) as server:
            loaded = time.monotonic()
            while os.path.exists(bundle) and os.path.exists(path):
                server.handle_request()
                now = time.monotonic()
                if now - server.last_call > IDLE_SECONDS or (not healthy and now - loaded > IDLE_SECONDS_WHEN_BROKEN):
                    break
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def _take(lock: int) -> bool:
    # Callers hold the lock for an instant to see whether a process lives, so one refusal proves nothing.
    for _ in range(LOCK_ATTEMPTS):
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.005)
    return False


def _show_life(lock: int) -> None:
    while True:
        os.utime(lock)
        time.sleep(1)


def _load(bundle: str, digest: str, index_folder: str) -> tuple[Answer, bool]:
    try:
        from teamai_recall.local_model.service import Service

        return Service(bundle, digest, index_folder).answer, True
    except Exception as error:
        reply = {"error": f"the bundle cannot be loaded: {error}"}
        return lambda _: reply, False


if __name__ == "__main__":
    if os.fork() == 0:
        serve(*sys.argv[1:])
    os._exit(0)
