"""Rewrite the table and the chart of docs/performance.md from the folder of records that `make performance` fills."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

import mrfteach as mt

DOCS = Path(__file__).parents[1] / "docs"
HEADER = "| Job | Input | Ours | MB | Fastest peer | Ratio | Target | AVX2 | 2 threads |"

type Records = dict[tuple[str, str], dict[str, Any]]


def load(path: Path) -> Records:
    return {(record["job"], record["case"]): record for record in json.loads(path.read_text(encoding="utf-8"))}


def ratio(record: dict[str, Any] | None) -> str:
    """Bold where it is under its target, which is 2 for a row that has none."""
    if not record or "ratio" not in record:
        return ""
    text = f"{record['ratio']:,.{0 if record['ratio'] >= 20 else 1}f}x" + (
        "" if record["as_good"] else ", worse answer"
    )
    return text if record["as_good"] and record["ratio"] >= (record["target"] or 2) else f"**{text}**"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1e3 * seconds:.3g} ms"


def table(rows: Records, avx2: Records, two: Records) -> str:
    lines = [HEADER, "|---|---|--:|--:|---|--:|--:|--:|--:|"]
    for key, record in sorted(rows.items(), key=lambda item: not item[1]["target"]):
        target = f"{record['target']:g}x" if record["target"] else ""
        ours = [duration(record["seconds"]), f"{record['megabytes']:.0f}"]
        cells = [*key, *ours, record.get("peer", ""), ratio(record), target, ratio(avx2.get(key)), ratio(two.get(key))]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def chart(rows: Records, avx2: Records) -> None:
    keys = [key for key, record in rows.items() if record["target"] and "ratio" in record]
    mt.viz.use_style()
    figure, ax = plt.subplots(figsize=(9, 1.2 + 0.26 * len(keys)))
    names = [f"{job}: {case}" for job, case in keys]
    ax.scatter([rows[key]["ratio"] for key in keys], names, label="AVX-512", zorder=3)
    ax.scatter([avx2[key]["ratio"] for key in keys], names, marker="s", s=18, label="AVX2 alone", zorder=3)
    ax.scatter([rows[key]["target"] for key in keys], names, marker="|", s=160, color="black", label="target")
    ax.set(xscale="log", xlabel="times as fast as the fastest peer, on one core", ylim=(len(keys), -1))
    ax.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    ax.tick_params(axis="y", labelsize=9)
    ax.set_axisbelow(True)
    ax.grid(color="0.92")
    figure.legend(loc="outside upper right", ncols=3)
    figure.savefig(DOCS / "performance.png", dpi=100)


def main(folder: str) -> None:
    rows, avx2, two = (load(Path(folder, f"{name}.json")) for name in ("all", "avx2", "two"))
    page = DOCS / "performance.md"
    prose = page.read_text(encoding="utf-8").partition(HEADER)[0]
    page.write_text(prose + table(rows, avx2, two) + "\n", encoding="utf-8")
    chart(rows, avx2)


if __name__ == "__main__":
    main(*sys.argv[1:])
