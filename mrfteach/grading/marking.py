"""`mrfteach grade`: one student's sheets, or a whole class."""

import contextlib
import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

lazy from tqdm import tqdm

from . import reports
from .output import set_aside, write
from .runner import Marks, Settings, run_sheet
from .sheets import ANSWERS, TESTS, Sheet, read_sheet, select, sheet_folders, shipped_course
from .submissions import (
    Item,
    Student,
    Unusable,
    answer_files,
    list_items,
    list_students,
    module_items,
    open_zips,
    sheet_called,
    sheet_of,
)


class Work(NamedTuple):
    """What a student handed in, and the sheet to grade it by. `alone`: it is meant for that sheet and no other."""

    sheet: Sheet
    items: list[Item]
    alone: bool = True


class Grader:
    """Grades by the sheets in a teacher's folder `tests`, or by those of the package, on `jobs` processors."""

    def __init__(self, tests: Path | None, settings: Settings, jobs: int | None = None) -> None:
        self.folders, self.settings, self.jobs = sheet_folders(tests), settings, jobs or os.process_cpu_count()
        self.known = self.folders.keys() | {path.name for path in shipped_course().glob("exercises/??_*")}

    def mark(self, work: Work) -> Marks:
        try:
            files = answer_files(work.items, work.sheet.name, self.known, alone=work.alone)
        except Unusable as problem:
            return Marks(work.sheet, problem=str(problem))
        return run_sheet(work.sheet, files, self.settings)

    def mark_all(self, works: Sequence[Work]) -> Generator[Marks]:
        """In order. Threads are enough, since each only watches a child process."""
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                yield from pool.map(self.mark, works)
            except BaseException:
                self.settings.stop.set()
                pool.shutdown(cancel_futures=True)
                raise

    def grade_student(self, path: Path, wanted: str | None) -> list[Marks]:
        """Print the marks of one sheet's folder, a folder of sheets, a module or a zip file."""
        results = []
        with contextlib.closing(self.mark_all(self.find_work(_existing(path), wanted))) as all_marks:
            for marks in all_marks:
                print(reports.sheet_text(marks), end="\n\n", flush=True)
                results.append(marks)
        print(reports.total_text(results))
        return results

    def find_work(self, path: Path, wanted: str | None) -> list[Work]:
        """What to grade: the sheets asked for, or the one that `path` is, or those that it holds."""
        path = path.parent if path.name == TESTS else path
        is_module = path.suffix.lower() == ".py" and path.is_file()
        items_of = module_items if is_module else list_items
        if wanted:
            return self.works(select(wanted, self.folders), items_of(path))
        if name := sheet_called((path.parent if is_module else path).name, self.folders):
            return self.works([name], items_of(path))
        if len(self.folders) == 1 and (is_module or (path / ANSWERS).is_file()):
            return self.works(list(self.folders), items_of(path))
        if path.is_dir():
            works = self.works_in(path / "exercises" if (path / "exercises").is_dir() else path)
        else:
            items = items_of(path)
            works = self.works(self.sheets_among(items), items)
        if not works:
            raise ValueError(
                f"which sheet does {path} answer? Name it with --sheet, a teacher's own sheets with --tests, "
                "or a folder of students with --class"
            )
        required = [work for work in works if not work.sheet.optional] or works
        for work in (work for work in works if work not in required):
            print(f"{work.sheet.name} is optional, and graded apart: give its own folder.\n")
        return required

    def works_in(self, folder: Path) -> list[Work]:
        """One for each folder inside that is named after a sheet."""
        names = [name for name in self.folders if (folder / name).is_dir()]
        strangers = sorted({path.parent.name for path in folder.glob(f"*/{ANSWERS}")} - set(names))
        if names and strangers:
            print(reports.printable(f"Not graded, as there are no tests of that name: {', '.join(strangers)}.\n"))
        return [Work(read_sheet(self.folders[name]), list_items(folder / name)) for name in names]

    def works(self, names: list[str], items: list[Item]) -> list[Work]:
        return [Work(read_sheet(self.folders[name]), items, len(names) == 1) for name in names]

    def sheets_among(self, items: list[Item]) -> list[str]:
        """The sheets after which folders are named."""
        with contextlib.suppress(Unusable):
            items = open_zips(items)[0]
        return sorted(self.folders.keys() & {sheet_of(item, self.known) for item in items})

    def grade_class(self, path: Path, wanted: str | None, out: Path) -> None:
        """Write out/gradebook.csv, and a file for each student in out/feedback."""
        submissions = _existing(path).resolve()
        if out.resolve().is_relative_to(submissions) or submissions.is_relative_to(out.resolve() / "feedback"):
            raise ValueError(f"{out} lies among the submissions, which are never changed: choose another --out")
        students = list_students(path, self.known)
        names = select(wanted, self.folders) if wanted else [self.only_sheet(students)]
        sheets = self.works(names, [])
        works = [work._replace(items=student.items) for student in students for work in sheets]
        (out / "feedback").mkdir(parents=True, exist_ok=True)  # a folder that cannot be written shows up now
        with contextlib.closing(self.mark_all(works)) as all_marks:
            marks = list(tqdm(all_marks, total=len(works), unit="sheet", leave=False, disable=None))
        rows = [(student, marks[i * len(names) : (i + 1) * len(names)]) for i, student in enumerate(students)]
        if earlier := set_aside(out, ["gradebook.csv", "feedback"]):
            print(f"Moved the earlier marks to {earlier}.")
        for name, (student, results) in zip(reports.feedback_names(students), rows):
            parts = reports.printable(student.name), *map(reports.sheet_text, results), reports.total_text(results)
            write(out / "feedback" / name, "\n\n".join(parts) + "\n")
        write(out / "gradebook.csv", reports.gradebook_csv(rows))
        for student, results in rows:
            for problem in filter(None, (marks.problem for marks in results)):
                print(reports.printable(" ".join(f"{student.name}: {problem}".split())))
        mean, most = sum(each.score for each in marks) / len(rows), sum(each.max_score for each in rows[0][1])
        print(f"Graded {len(students)} on {', '.join(names)}: mean {mean:.1f}/{most:g}.")
        print(f"The tests came from {sheets[0].sheet.folder.parent}, with seed {self.settings.seed}.")
        print(f"Wrote {out / 'gradebook.csv'}, and a file for each student in {out / 'feedback'}.")

    def only_sheet(self, students: list[Student]) -> str:
        seen = {name for student in students for name in self.sheets_among(student.items)}
        candidates = list(self.folders if len(self.folders) == 1 else seen)
        if len(candidates) != 1:
            raise ValueError(f"say with --sheet which sheet these {ANSWERS} files answer: {', '.join(self.folders)}")
        return candidates[0]


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"there is no file or folder {path}")
    return Path(os.path.abspath(path))
