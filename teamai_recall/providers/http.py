"""JSON over HTTP with one total deadline. Every way that it can go wrong becomes a ProviderError here."""

import json
import os
import queue
import threading
import time
from functools import cache
from typing import Any

import httpx

from teamai_recall.errors import ProviderError
from teamai_recall.providers.protocol import API_KEY_VARIABLE

MAX_REPLY_BYTES = 2_000_000
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class BadRequestError(ProviderError):
    pass


def request_json(url: str, body: dict[str, Any] | None, deadline: float) -> Any:
    """httpx times each phase and chunk apart, and a name look-up not at all, so the caller waits on a thread."""
    outcome: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def fetch() -> None:
        try:
            outcome.put(json.loads(_read(url, body, deadline)))
        except ProviderError as error:
            outcome.put(error)
        except httpx.TimeoutException:
            outcome.put(_too_late(url))
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
            outcome.put(ProviderError("invalid_reply", f"{url} did not answer in JSON"))
        except Exception as error:
            # Only the kind of error: its text can quote a header, and so the key.
            outcome.put(ProviderError("provider_error", f"{url} cannot be reached: {type(error).__name__}"))

    threading.Thread(target=fetch, daemon=True).start()
    try:
        result = outcome.get(timeout=max(deadline - time.monotonic(), 0))
    except queue.Empty:
        raise _too_late(url) from None
    if isinstance(result, ProviderError):
        raise result
    return result


@cache
def _client(secure: bool, local: bool) -> httpx.Client:
    # Loading the certificate store is slow, and plain HTTP has no use for it. Redirects are not followed.
    # A company's HTTP_PROXY cannot reach a server on this machine, and should not see its queries.
    return httpx.Client(verify=secure, transport=httpx.HTTPTransport(verify=secure) if local else None)


def _read(url: str, body: dict[str, Any] | None, deadline: float) -> bytes:
    key = os.environ.get(API_KEY_VARIABLE, "").strip()
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {key}"} if key else {})
    address = httpx.URL(url)
    client = _client(address.scheme != "http", address.host in THIS_MACHINE)
    seconds = max(deadline - time.monotonic(), 0.001)
    data = bytearray()
    with client.stream("POST" if body else "GET", url, json=body, headers=headers, timeout=seconds) as reply:
        if reply.status_code != httpx.codes.OK:
            kind = BadRequestError if reply.status_code == httpx.codes.BAD_REQUEST else ProviderError
            raise kind("provider_error", f"{url} answered HTTP {reply.status_code}")
        for chunk in reply.iter_bytes():
            data += chunk
            if time.monotonic() > deadline:
                raise _too_late(url)
            if len(data) > MAX_REPLY_BYTES:
                raise ProviderError("invalid_reply", f"{url} answered with more than {MAX_REPLY_BYTES:,} bytes")
    return bytes(data)


def _too_late(url: str) -> ProviderError:
    return ProviderError("timeout", f"{url} did not finish in time")
