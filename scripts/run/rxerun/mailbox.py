# SPDX-License-Identifier: GPL-2.0
"""A shared folder, through which the host and its guest pass whole files.

Neither kind of guest is told when a shared file changes, and each may keep
what it has read of one. So every message is a new file, which is polled for.
"""

import os
import time
from collections.abc import Iterator

POLL_SECONDS = 0.02
# The chunks of input that the host may be ahead of the command.
CHUNKS_AHEAD = 4
CAPTURE = "capture.pcap"


class Mailbox:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def put(self, name: str, data: bytes) -> None:
        with open(self.path(f"{name}.new"), "wb") as file:
            file.write(data)
        os.rename(self.path(f"{name}.new"), self.path(name))

    def take(self, name: str) -> bytes | None:
        try:
            with open(self.path(name), "rb") as file:
                data = file.read()
        except FileNotFoundError:
            return None
        os.unlink(self.path(name))
        return data

    def send_stream(self, name: str, chunks: Iterator[bytes]) -> None:
        """Pass chunks on as fast as they are taken. An empty one ends."""
        for number, chunk in enumerate(chunks):
            self.put(f"{name}.{number}", chunk)
            while os.path.exists(self.path(f"{name}.{number - CHUNKS_AHEAD}")):
                time.sleep(POLL_SECONDS / 4)

    def receive_stream(self, name: str) -> Iterator[bytes]:
        number = 0
        while (chunk := self.take(f"{name}.{number}")) != b"":
            if chunk is None:
                time.sleep(POLL_SECONDS)
            else:
                number += 1
                yield chunk
