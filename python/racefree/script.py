"""Runs a user's script for `racefree triton`. The arguments are FOLDER SCRIPT [ARGS]."""

from __future__ import annotations

import os
import runpy
import sys
import threading
import traceback
from pathlib import Path

from . import session
from .recording import Recording, place_of


def main() -> None:
    recording = Recording(Path(sys.argv[1]))
    sys.argv = sys.argv[2:]
    try:
        session.start(recording)
    except session.MissingPackage as error:
        recording.stop("environment", str(error), None)
        return
    path = os.path.abspath(sys.argv[0])
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    process, print_failure = os.getpid(), threading.excepthook

    def report_thread(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_value is not None and not isinstance(failure.exc_value, SystemExit):
            print_failure(failure)
            recording.raised("a thread of the script", failure.exc_value)

    threading.excepthook = report_thread
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as error:
        if error.code not in (None, 0):
            recording.stop("raised", f"the script exited with {error.code!r}", place_of(error))
    except KeyboardInterrupt as error:
        recording.stop("raised", "the script was interrupted", place_of(error))
    except BaseException as error:  # noqa: BLE001 - whatever it is, the report has to say so
        traceback.print_exc()
        recording.raised("the script", error)
    if os.getpid() == process:
        recording.write("end", {})
