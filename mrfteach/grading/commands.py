"""The commands course, grade, sheet and gradescope. Each loads what it needs only when it runs."""

import argparse
from collections.abc import Callable
from pathlib import Path

lazy from . import authoring, course, gradescope, marking, output, reports, runner


def run_course(options: argparse.Namespace) -> int:
    lab = course.lab_command(options.folder) if options.open else None
    course.copy_course(options.folder, source=options.source, only=options.only, update=options.update)
    return course.run_lab(lab) if lab else 0


def run_grade(options: argparse.Namespace) -> int:
    if options.whole_class and options.json:
        raise ValueError("--json is for one student's work; --class writes a gradebook")
    if options.out and not options.whole_class:
        raise ValueError("--out is where a gradebook goes, so it needs --class")
    if options.json and (options.json.is_dir() or options.json.suffix.lower() in (".py", ".zip", ".ipynb")):
        raise ValueError(f"--json must name the file to write, such as results.json, not {options.json}")
    settings = runner.Settings(options.seed, options.seconds, options.memory)
    grader = marking.Grader(options.tests, settings, options.jobs)
    if options.whole_class:
        grader.grade_class(options.path, options.sheet, options.out or Path("marks"))
        return 0
    results = grader.grade_student(options.path, options.sheet)
    if options.json:
        output.write(options.json, reports.gradescope_json(results))
    return 0


def run_new(options: argparse.Namespace) -> int:
    authoring.new_sheet(options.folder)
    return 0


def run_check(options: argparse.Namespace) -> int:
    return 0 if authoring.check_sheets(options.folder, options.seed) else 1


def run_gradescope(options: argparse.Namespace) -> int:
    sheet = gradescope.find_sheet(options.sheet, options.tests)
    gradescope.write_autograder(sheet, options.out or Path(f"{sheet.name}-autograder.zip"), options.seed)
    return 0


def number(kind: type, low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return kind(text)

    parse.__name__ = kind.__name__  # argparse names it when the text is no number
    return parse


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    """Add this package's commands. Each sets `run`, which takes the options and returns the exit code."""

    def add(group: argparse._SubParsersAction, name: str, run: Callable[..., int], about: str) -> Callable[..., object]:
        parser = group.add_parser(name, help=about, description=about)
        parser.set_defaults(run=run)
        return parser.add_argument

    seed = {"type": number(int, 0, 2**63), "default": 0, "metavar": "N", "help": "seed of the tests' random cases"}
    tests = {"type": Path, "metavar": "DIR", "help": "your own folder of sheets (default: those of the package)"}

    option = add(subparsers, "course", run_course, "write your own copy of the lectures and sheets; never overwrites")
    option("folder", type=Path, metavar="DIR")
    option("--only", metavar="01,02", help="just these lectures and sheets, by number or name")
    option("--from", dest="source", type=Path, metavar="DIR", help="a teacher's own lectures/ and exercises/")
    option("--update", action="store_true", help="put each corrected file beside your copy of it")
    option("--open", action="store_true", help="then start JupyterLab there")

    option = add(subparsers, "grade", run_grade, "give the points of each task, and the likely mistake")
    option("path", type=Path, metavar="PATH", help="a sheet's folder, a folder of sheets, or a zip file")
    option("--json", type=Path, metavar="FILE", help="also write the marks in Gradescope's results format")
    option("--sheet", metavar="01,02", help="the sheet, by number or name, if the folder is not named after it")
    option("--tests", **tests)
    option("--seed", **seed)
    option("--class", dest="whole_class", action="store_true", help="PATH holds a submission for each student")
    option("--out", type=Path, metavar="DIR", help="where --class writes its gradebook and feedback (default: marks)")
    option("--jobs", type=number(int, 1, 1024), metavar="N", help="sheets graded at once (default: one a processor)")
    option("--seconds", type=number(float, 0.1, 86400), metavar="S", help="processor time for each task (usually 10)")
    option("--memory", type=number(int, 200, 2**20), default=1024, metavar="MB", help="memory limit (default: 1024)")

    about = "write a private sheet of tasks"
    actions = subparsers.add_parser("sheet", help=about, description=about).add_subparsers(required=True)
    option = add(
        actions, "new", run_new, "start a sheet with points and hidden cases; its solution goes in ../solutions"
    )
    option("folder", type=Path, metavar="DIR")
    option = add(actions, "check", run_check, "prove that the solution earns everything, and the stub nothing")
    option("folder", type=Path, metavar="DIR", help="a sheet, or a folder of sheets")
    option("--seed", **seed)

    option = add(subparsers, "gradescope", run_gradescope, "write a sheet's autograder, to upload to Gradescope")
    option("sheet", metavar="SHEET", help="a sheet's folder, name or number")
    option("--tests", **tests)
    option("--seed", **seed)
    option("--out", type=Path, metavar="FILE", help="default: SHEET-autograder.zip")
