"""Builds the wheel with maturin, and bundles the Z3 library of the `z3-solver` package.

Once installed, the program is `PREFIX/bin/racefree` and the library is in `PREFIX/lib/racefree`.
The wheel does not depend on `z3-solver`, because other tools pin that to other versions.
"""

from __future__ import annotations

import filecmp
import os
import platform
import shutil
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

import maturin

# As `tool.maturin.data` in pyproject.toml.
WHEEL_DATA = Path("target/wheel-data")
LIBRARY_FOLDER = "lib/racefree"

# pip unpacks `z3-solver` in a new folder for each build, which would make cargo compile again.
LINKED_LIBRARY = Path("target/wheel-z3/libz3.so")

Settings = Mapping[str, object]

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    """Stops early, with the reason, on a machine that cannot build the wheel."""
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        sys.exit("racefree's wheel is for Linux with glibc. See docs/install.md for other systems.")
    for program, advice in [
        ("cargo", "Rust, which https://rustup.rs installs"),
        ("cc", "a C compiler (on Debian: `apt-get install build-essential`)"),
    ]:
        if not shutil.which(program):
            sys.exit(
                f"Building racefree from source needs {advice}. `{program}` is not on the path.\n"
                "A wheel that was built on another machine installs without it."
            )
    return []


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    z3_folder = Path(str(metadata.distribution("z3-solver").locate_file("z3/lib")))
    # The program asks for the library by the name that has its version.
    (library,) = z3_folder.glob("libz3.so.*")
    bundled = WHEEL_DATA / "data" / LIBRARY_FOLDER
    shutil.rmtree(WHEEL_DATA, ignore_errors=True)
    bundled.mkdir(parents=True)
    shutil.copy(library, bundled)
    if not (LINKED_LIBRARY.exists() and filecmp.cmp(library, LINKED_LIBRARY, shallow=False)):
        LINKED_LIBRARY.parent.mkdir(exist_ok=True)
        shutil.copy(library, LINKED_LIBRARY)

    # Only libz3 needs the C++ library, so the linker need not find one.
    os.environ["CXXSTDLIB"] = ""
    os.environ["RACEFREE_Z3_DIR"] = str(LINKED_LIBRARY.parent.resolve())
    os.environ["RACEFREE_Z3_RPATH"] = f"$ORIGIN/../{LIBRARY_FOLDER}"
    # The program runs with this machine's glibc, or any later one.
    major, minor = platform.libc_ver()[1].split(".")[:2]
    arguments = ["--compatibility", f"manylinux_{major}_{minor}"]
    arguments += maturin.get_maturin_pep517_args(config_settings)
    return maturin.build_wheel(wheel_directory, {"maturin.build-args": arguments})


def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    shutil.rmtree(WHEEL_DATA, ignore_errors=True)
    WHEEL_DATA.mkdir(parents=True)
    return maturin.build_sdist(sdist_directory, config_settings)
