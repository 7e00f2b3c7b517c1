"""Audit real servers on loopback, as they serve SmolLM2-135M-Instruct honestly and dishonestly.

python benchmarks/audit_verdicts.py [honest nf4 360m llama] [--suspect NAME] [--work DIR]

With a new --work folder, the first case is a first audit with the defaults. An interrupted run goes on.
"""

import argparse
import os
import time
from pathlib import Path

from servers import BIN, REFERENCE, SERVERS, served


def audit(name: str, work: Path, suspects: list[str]) -> str:
    with served(name, work / name) as url:
        command = [str(BIN / "samemodel"), "audit", "--reference", REFERENCE, "--model", REFERENCE]
        command += ["--base-url", url, f"--cache-dir={work / 'cache'}", f"--out={work / name / 'audit'}"]
        command += ["--collection=first", "--timeout=300", *(f"--suspect={each}" for each in suspects)]
        started = time.monotonic()
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
        seconds = time.monotonic() - started
    return (
        f"{name}: exit status {os.waitstatus_to_exitcode(status)} after {seconds:.0f} s; the audit itself "
        f"took {usage.ru_utime + usage.ru_stime:.0f} core-seconds and {usage.ru_maxrss / 1e6:.1f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["honest", "nf4", "360m"], help=", ".join(SERVERS))
    parser.add_argument("--work", type=Path, default=Path("results/audits/benchmark"))
    parser.add_argument("--suspect", action="append", default=[], help="as for samemodel audit")
    options = parser.parse_args()
    for name in options.cases:
        print(audit(name, options.work.absolute(), options.suspect), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
