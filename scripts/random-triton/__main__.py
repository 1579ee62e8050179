"""Compare racefree's verdicts on random Triton kernels with runs in Triton's interpreter.

Run it with a Python that has Triton, torch and numpy. It exits with 1 if a verdict is wrong, or
if racefree gives none. `--seed N --count 1` makes kernel_N again.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from draft import HEADER
from generate import Case, generate
from oracle import ENVIRONMENT

BATCH = 250


def text(case: Case) -> str:
    return f"{case.draft.source()}\n\n{case.draft.launch()}"


def write_script(path: Path, cases: list[Case]) -> list[int]:
    """Write the cases as one script, and return the count of lines before each."""
    script, offsets = HEADER, []
    for case in cases:
        script += "\n\n"
        offsets.append(script.count("\n"))
        script += text(case)
    path.write_text(script)
    return offsets


def verify(racefree: str, script: Path, check_bounds: bool) -> dict[str, Any]:
    """The entries of racefree's report, by kernel."""
    command = [racefree, "triton", "--python", sys.executable, "--no-cache", "--format", "json"]
    command += ["-j", "1", "--timeout", "10", "--script-timeout", "120"]
    command += ["--check-array-bounds"] if check_bounds else []
    done = subprocess.run(
        [*command, str(script)], capture_output=True, text=True, env=ENVIRONMENT, check=False
    )
    script.with_suffix(".json").write_text(done.stdout)
    try:
        report = json.loads(done.stdout)
    except json.JSONDecodeError:
        report = {"kernels": [], "errors": ["there is no report"]}
    if report["errors"] or done.returncode not in (0, 1, 3):
        print(f"racefree exited with {done.returncode} on {script.name}: {report['errors']}")
        print(done.stderr[-2000:])
    return {entry["kernel"]: entry for entry in report["kernels"]}


def complaint(case: Case, entry: Any, offset: int) -> str | None:
    """What is wrong with racefree's entry for a case, if anything."""
    if entry is None:
        return "racefree gave no verdict"
    verdict, found = entry["verdict"], case.faults
    if verdict not in ("verified", "defect", "unknown"):
        return f"{verdict}: {[finding['message'] for finding in entry['findings']]}"
    if verdict == "verified" and found.status == "faulty":
        races, outside = sorted(map(sorted, found.races)), sorted(found.out_of_bounds)
        return f"verified, but these lines race: {races}, and these are out of bounds: {outside}"
    for finding in entry["findings"]:
        if not finding["confirmed"]:
            continue
        lines = frozenset(span["line"] - offset for span in finding["spans"])
        if finding["kind"] == "invalid-access":
            real = bool(lines & found.out_of_bounds)
        else:
            real = lines in found.races | found.grey
        if not real:
            return f"the log has nothing at lines {sorted(lines)} for: {finding['message']}"
    if verdict == "defect" and found.status == "safe":
        return "defect, but the log has no fault"
    return None


def judge(racefree: str, script: Path, cases: list[Case], counts: Counter[str]) -> None:
    offsets = write_script(script, cases)
    entries = verify(racefree, script, cases[0].check_bounds)
    for case, offset in zip(cases, offsets, strict=True):
        entry, status = entries.get(case.draft.name), case.faults.status
        verdict = entry["verdict"] if entry else "missing"
        counts.update([status, verdict, f"{status} {verdict}"])
        wrong = complaint(case, entry, offset)
        if wrong:
            counts["wrong"] += 1
            option = " with --check-array-bounds" if case.check_bounds else ""
            print(f"{case.draft.name}{option}: {wrong}")
            for number, line in enumerate(text(case).splitlines(), 1):
                print(f"{number:4} {line}".rstrip())
            print(flush=True)
            write_script(script.with_name(f"{case.draft.name}.py"), [case])


def main() -> int:
    parser = argparse.ArgumentParser(prog="random-triton", description=__doc__)
    parser.add_argument("--racefree", required=True, metavar="BIN", help="the program to judge")
    parser.add_argument("--seed", type=int, default=0, help="the number of the first kernel")
    parser.add_argument("--count", type=int, default=200, help="how many kernels to make")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save scripts and reports here")
    options = parser.parse_args()
    if options.seed < 0 or options.count < 1:
        parser.error("--seed must not be negative, and --count must be positive")
    counts: Counter[str] = Counter()
    end = options.seed + options.count
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for first in range(options.seed, end, BATCH):
            cases = [generate(number) for number in range(first, min(first + BATCH, end))]
            for check_bounds, stem in ((False, "races"), (True, "bounds")):
                batch = [case for case in cases if case.check_bounds == check_bounds]
                if batch:
                    judge(options.racefree, folder / f"{stem}_{first}.py", batch, counts)
    print(
        f"{options.count} kernels: {counts['safe']} safe ({counts['safe verified']} verified), "
        f"{counts['faulty']} faulty ({counts['faulty defect']} confirmed), {counts['grey']} grey; "
        f"{counts['unknown']} unknown, {counts['wrong']} wrong"
    )
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
