"""Writes the records that `src/front/triton/recording.rs` reads: one JSON object to a line.

Each line is flushed at once, so the launches so far survive a crash of the program.
"""

from __future__ import annotations

import hashlib
import json
import os
import sysconfig
import traceback
from pathlib import Path

_OWN_FOLDER = os.path.dirname(__file__)
_LIBRARIES = (_OWN_FOLDER, "<", *(sysconfig.get_path(name) for name in ("stdlib", "purelib")))


class Recording:
    """A folder with one file for each process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.launches = 0
        self._written: set[tuple[int, str]] = set()

    def write(self, kind: str, record: dict[str, object]) -> str:
        """Returns a name for the record. One that repeats another is not written again."""
        line = json.dumps({kind: record})
        name = hashlib.sha256(line.encode()).hexdigest()[:32]
        if (os.getpid(), name) not in self._written:
            self._written.add((os.getpid(), name))
            with open(self.folder / f"{os.getpid()}.jsonl", "a", encoding="ascii") as file:
                file.write(json.dumps({kind: {"id": name, **record}}) + "\n")
        return name

    def stop(self, cause: str, message: str, place: dict[str, object] | None) -> None:
        """Records that the program, or one of its tests, did not get to its end."""
        self.write("stop", {"cause": cause, "message": message, "place": place})

    def raised(self, subject: str, error: BaseException) -> None:
        # A compile error of Triton's starts with a copy of the source, and ends with the reason.
        root = error
        while type(root).__name__ == "CompilationError" and root.__cause__:
            root = root.__cause__
        reason = getattr(root, "error_message", None) or str(root)
        text = next(iter(str(reason).strip().splitlines()), "")
        message = f"{subject} raised {type(error).__name__}" + (f": {text}" if text else "")
        self.stop("raised", message, place_of(error))


def place_of(error: BaseException) -> dict[str, object] | None:
    """The innermost line of the user's own code that an exception passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(_LIBRARIES):
            return {"file": os.path.abspath(frame.filename), "line": frame.lineno or 1}
    return None
