"""Run the benchmark rows and print one line each."""

import argparse
import importlib
import json
import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from . import harness, jobs


def line(record: dict[str, Any]) -> str:
    text = f"{record['job']} | {record['case']} | {1e3 * record['seconds']:.4g} ms, {record['megabytes']:.1f} MB"
    if "peer" in record:
        text += f" | {record['peer']} {1e3 * record['peer_seconds']:.4g} ms | {record['ratio']:.2f}x"
        if record["target"]:
            text += f" (target {record['target']:g}x{'' if record['ratio'] >= record['target'] else ', MISSED'})"
        text += f" | {'' if record['as_good'] else 'WORSE ANSWER: '}{record['answer']}"
    return text


def main() -> int:
    topics = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", choices=topics, help="default: all")
    parser.add_argument("-k", dest="pattern", default="", help="only rows whose 'job | case' matches this regex")
    parser.add_argument("--targets", action="store_true", help="only rows that have a target")
    parser.add_argument("--threads", type=int, default=1, help="race this many threads against one, on the large rows")
    parser.add_argument("--no-peers", action="store_true", help="time our side alone")
    parser.add_argument("--budget", type=float, default=0.3, help="seconds of repeats a row; sixfold with a target")
    parser.add_argument("--package", help="import mrfteach from this folder, such as a build pinned to AVX2")
    parser.add_argument("--json", type=Path, help="also write the records here")
    options = parser.parse_args()

    # Libraries read these as they load. A forced BLAS core type would slow the NumPy peers.
    os.environ |= {"OMP_NUM_THREADS": str(options.threads), "OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(name, None)
    if hasattr(os, "sched_setaffinity"):  # some peers start threads whatever the variables say
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.threads :])
    if options.package:
        sys.path.insert(0, options.package)
    for topic in options.topics or topics:
        importlib.import_module(f"{jobs.__name__}.{topic}")

    records = []
    for row in harness.ROWS:
        wanted = re.search(options.pattern, f"{row.job} | {row.case}", re.IGNORECASE)
        if not wanted or (options.targets and not row.target) or (options.threads > 1 and not row.threaded):
            continue
        try:
            records.append(harness.measure(row, options.budget, not options.no_peers, options.threads))
        except (ModuleNotFoundError, FileNotFoundError) as error:
            print(f"{row.job} | {row.case} | skipped: {error}", flush=True)
            continue
        print(line(records[-1]), flush=True)
        if options.json:
            options.json.write_text(json.dumps(records, indent=1, ensure_ascii=False), encoding="utf-8")
    return int(not all(record.get("as_good", True) for record in records))


if __name__ == "__main__":
    sys.exit(main())
