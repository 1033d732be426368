"""Marks as text, as Gradescope's JSON and as a gradebook. Whatever a student wrote stays plain text in each."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Iterable, Sequence

from .runner import Marks
from .submissions import Student


def printable(text: str) -> str:
    """Text with every character that could steer a terminal spelled out."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def sheet_text(marks: Marks) -> str:
    """Each task's points, with the likely mistake under it."""
    lines = [f"{marks.sheet.name}: {marks.score:g}/{marks.max_score:g}", textwrap.indent(marks.problem, "  ")]
    for task in marks.sheet.tasks.values():
        outcome = "pass" if task.name in marks.passed else "FAIL"
        lines.append(f"  {outcome}  {marks.points(task.name):g}/{task.points:g}  {task.name}")
        lines.append(textwrap.indent(marks.complaints.get(task.name, ""), " " * 13))
    return printable("\n".join(filter(None, lines)))


def total_text(sheets: Sequence[Marks]) -> str:
    return f"Total: {sum(marks.score for marks in sheets):g}/{sum(marks.max_score for marks in sheets):g}"


def gradescope_json(sheets: Sequence[Marks]) -> str:
    """The results.json of Gradescope's autograder specification, with one entry in `tests` for each task."""
    tests = [
        {
            "name": f"{marks.sheet.name}: {task.name}",
            "score": marks.points(task.name),
            "max_score": task.points,
            "status": "passed" if task.name in marks.passed else "failed",
            "output": printable(marks.problem or marks.complaints.get(task.name, "")),
        }
        for marks in sheets
        for task in marks.sheet.tasks.values()
    ]
    formats = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")
    results = {"score": sum(marks.score for marks in sheets), "output": total_text(sheets), **formats, "tests": tests}
    return json.dumps(results, indent=2) + "\n"


def cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula, nor turn into another number or a date."""
    line = printable(" ".join(text.split()))
    harmless = not line or line[0].isalpha() or re.fullmatch(r"[1-9][0-9]{0,10}", line)
    return line if harmless else f"'{line}"


def gradebook_csv(rows: Sequence[tuple[Student, Sequence[Marks]]]) -> bytes:
    """One row a student. The byte order mark is what makes Excel read accents rightly."""
    text = io.StringIO()
    table = csv.writer(text)
    sheets = [marks.sheet for marks in rows[0][1]]
    tasks = [cell(task if len(sheets) == 1 else f"{task} ({sheet.name})") for sheet in sheets for task in sheet.tasks]
    table.writerow(["student", "id", "late", "score", "max_score", *tasks, "problem"])
    for student, results in rows:
        numbers = [sum(marks.score for marks in results), sum(marks.max_score for marks in results)]
        numbers += [marks.points(task) for marks in results for task in marks.sheet.tasks]
        who = cell(student.name), cell(student.id), "late" if student.late else ""
        table.writerow([*who, *(f"{number:g}" for number in numbers), cell(" ".join(m.problem for m in results))])
    return text.getvalue().encode("utf-8-sig")


def feedback_names(students: Iterable[Student]) -> list[str]:
    """A file name for each student that every system accepts, and that no two share even where case is ignored."""
    names: dict[str, str] = {}
    for student in students:
        stem = re.sub(r"[^\w-]+", "_", f"{student.name[:50]} {student.id[:20]}").strip("_-") or "student"
        stem = re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)$", r"\1_", stem)  # devices, on Windows
        name, count = f"{stem}.txt", 1
        while name.casefold() in names:
            name = f"{stem}-{(count := count + 1)}.txt"
        names[name.casefold()] = name
    return list(names.values())
