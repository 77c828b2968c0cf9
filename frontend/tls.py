"""Importing this keeps one broken TLS connection of Dask's from breaking all the others.

After a broken pipe, CPython 3.14 leaves the error in OpenSSL's queue for that thread, where the
next read on any other connection finds it. So one worker that dies would cut off the client too.
"""

import ssl
from contextlib import suppress
from typing import Any

from tornado.iostream import IOStream, SSLIOStream


def _close(stream: SSLIOStream, exc_info: Any = False) -> None:
    if exc_info:
        with suppress(ssl.SSLError):  # A refused list of ciphers empties the queue.
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
    IOStream.close(stream, exc_info)


SSLIOStream.close = _close  # type: ignore[method-assign, assignment]
