"""From the bytes of a stream to frames."""

import json
from collections.abc import Iterator
from typing import get_args

from . import frames
from .frames import Frame

FRAMES: dict[str, type[Frame]] = {
    name: model
    for model in vars(frames).values()
    if isinstance(model, type) and issubclass(model, Frame)
    for name in get_args(model.model_fields["type"].annotation)
}


class Decoder:
    """The server writes each frame on one line. Only a line feed ends it: `str.splitlines` would cut text."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                value = json.loads(line.removeprefix(b"data:"))
                yield FRAMES.get(value["type"], Frame).model_validate(value)
