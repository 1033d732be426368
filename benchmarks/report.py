"""Rewrite the table and the chart of docs/performance.md from the folder of records that `make performance` fills.

A machine measures the ratios of its own vector level. The other level's column is kept as it stands.
"""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

import mrfteach as mt
from mrfteach._runtime.fast.machine import vector_level

DOCS = Path(__file__).parents[1] / "docs"
LEVELS = {"avx2": "AVX2", "avx512": "AVX-512"}
COLUMNS = ["Job", "Input", "Ours", "MB", "Fastest peer", "Target", *LEVELS.values(), "2 threads"]
RULE = "|---|---|--:|--:|---|--:|--:|--:|--:|"

type Records = dict[tuple[str, str], dict[str, Any]]
type Row = dict[str, str]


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


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def rows_of(table: str) -> list[Row]:
    return [dict(zip(COLUMNS, map(str.strip, text.split("|")[1:]))) for text in table.strip().splitlines()]


def renewed(old: list[Row], one: Records, two: Records, level: str) -> list[Row]:
    kept, rows = {(row["Job"], row["Input"]): row for row in old}, []
    for key, record in sorted(one.items(), key=lambda item: not item[1]["target"]):
        measured = {
            "Job": record["job"],
            "Input": record["case"],
            "Ours": duration(record["seconds"]),
            "MB": f"{record['megabytes']:.0f}",
            "Fastest peer": record.get("peer", ""),
            "Target": f"{record['target']:g}x" if record["target"] else "",
            level: ratio(record),
            "2 threads": ratio(two.get(key)),
        }
        rows.append(kept.get(key, dict.fromkeys(COLUMNS, "")) | measured)
    return rows


def chart(rows: list[Row]) -> None:
    def numbers(column: str) -> list[float]:
        return [float(row[column].strip("*").partition("x")[0] or "nan") for row in rows]

    mt.viz.use_style()
    figure, ax = plt.subplots(figsize=(9, 1.2 + 0.26 * len(rows)))
    names = [f"{row['Job']}: {row['Input']}" for row in rows]
    ax.scatter(numbers("AVX-512"), names, label="AVX-512", zorder=3)
    ax.scatter(numbers("AVX2"), names, marker="s", s=18, label="AVX2", zorder=3)
    ax.scatter(numbers("Target"), names, marker="|", s=160, color="black", label="target")
    ax.set(xscale="log", xlabel="times as fast as the fastest peer, on one core", ylim=(len(rows), -1))
    ax.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    ax.tick_params(axis="y", labelsize=9)
    ax.set_axisbelow(True)
    ax.grid(color="0.92")
    figure.legend(loc="outside upper right", ncols=3)
    figure.savefig(DOCS / "performance.png", dpi=100)


def main(folder: str) -> None:
    if vector_level() not in LEVELS:
        sys.exit("the table has columns for AVX2 and AVX-512 only, and this build uses neither")
    page = DOCS / "performance.md"
    above, _, table = page.read_text(encoding="utf-8").partition(RULE)
    one, two = (load(Path(folder, f"{name}.json")) for name in ("one", "two"))
    rows = renewed(rows_of(table), one, two, LEVELS[vector_level()])
    lines = [line([row[column] for column in COLUMNS]) for row in rows]
    page.write_text("\n".join([above + RULE, *lines, ""]), encoding="utf-8")
    chart([row for row in rows if row["Target"]])


if __name__ == "__main__":
    main(*sys.argv[1:])
