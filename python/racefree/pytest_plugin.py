"""`pytest --racefree`: runs the tests with no GPU, and verifies the launches that they make."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import session
from .recording import Recording

# The workers of pytest-xdist inherit it, and record into the folder of their parent.
_FOLDER = "RACEFREE_RECORDING"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("racefree")
    group.addoption(
        "--racefree",
        action="store_true",
        help="run with no GPU, and verify each Triton launch; numeric assertions are not judged",
    )
    group.addoption(
        "--racefree-options",
        default="",
        metavar="OPTIONS",
        help="options of `racefree triton`, as in --racefree-options='--check-array-bounds'",
    )
    group.addoption("--racefree-report", metavar="FILE", help="write racefree's report here")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may already import the kernels, or ask for a GPU."""
    if not early_config.known_args_namespace.racefree:
        return
    program = shutil.which("racefree", path=sysconfig.get_path("scripts"))
    program = program or shutil.which("racefree")
    if program is None:
        raise pytest.UsageError("the `racefree` program is not on the path")
    if "PYTEST_XDIST_WORKER" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="racefree")
        early_config.add_cleanup(folder.cleanup)
        os.environ[_FOLDER] = folder.name
    recording = Recording(Path(os.environ[_FOLDER]))
    try:
        session.start(recording)
    except session.MissingPackage as error:
        raise pytest.UsageError(str(error)) from error
    early_config.pluginmanager.register(_Verifier(recording, program))


class _Verifier:
    def __init__(self, recording: Recording, program: str) -> None:
        self._recording, self._program = recording, program
        self._launches_before = 0
        self._report = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        session.start_afresh()
        self._launches_before = self._recording.launches

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not report.failed or call.excinfo is None:
            return
        has_launched = self._recording.launches > self._launches_before
        if has_launched and call.excinfo.errisinstance((AssertionError, pytest.fail.Exception)):
            reason = "racefree: stopped at an assertion on the results of a kernel that did not run"
            report.outcome = "skipped"
            report.longrepr = (str(item.path), (item.location[1] or 0) + 1, reason)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._recording.write("end", {})
        config = session.config
        if "PYTEST_XDIST_WORKER" in os.environ or config.option.collectonly:
            return
        options = shlex.split(config.option.racefree_options)
        command = [self._program, "triton", *options, "--recording", str(self._recording.folder)]
        folder = config.invocation_params.dir
        result = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        if config.option.racefree_report:
            (folder / config.option.racefree_report).write_bytes(result.stdout)
        shown = b"" if config.option.racefree_report else result.stdout
        self._report = (result.stderr + shown).decode(errors="replace")
        if session.exitstatus == pytest.ExitCode.OK and result.returncode != 0:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
            self._report += f"racefree exited with status {result.returncode}\n"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._report:
            terminalreporter.section("racefree")
            terminalreporter.write(self._report)
