"""The `mrfteach` command. Each subcommand loads what it needs only when it runs."""

import argparse
import io
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
lazy import importlib.metadata
lazy import platform
lazy from typing import NoReturn

from . import __version__
lazy from ._runtime import backend
lazy from .demos import tour
lazy from .grading import authoring, course, gradescope, marking, output, reports, runner

TOPICS = ("ising", "labeling", "tv", "meanfield", "mcmc", "trees", "perturb")


def run_demo(options: Namespace) -> None:
    topics = [options.topic] if options.topic else TOPICS
    tour.run(topics, image=options.image, box=options.box, out=options.out, animate=options.animate)


def run_course(options: Namespace) -> int:
    if options.open:
        course.check_lab()
    course.copy_course(options.folder, source=options.source, only=options.only, update=options.update)
    return course.run_lab(options.folder) if options.open else 0


def run_grade(options: Namespace) -> None:
    if options.whole_class and options.json:
        raise ValueError("--json is for one student's work; --class writes a gradebook")
    if options.out and not options.whole_class:
        raise ValueError("--out is where a gradebook goes, so it needs --class")
    if options.json and (options.json.is_dir() or options.json.suffix.lower() in (".py", ".zip", ".ipynb", ".csv")):
        raise ValueError(f"--json must name the file to write, such as results.json, not {options.json}")
    settings = runner.Settings(options.seed, options.seconds, options.memory)
    grader = marking.Grader(options.tests, settings, options.jobs)
    if options.whole_class:
        grader.grade_class(options.path, options.sheet, options.out or Path("marks"))
        return
    results = grader.grade_student(options.path, options.sheet)
    if options.json:
        output.write(options.json, reports.gradescope_json(results))


def run_new(options: Namespace) -> None:
    authoring.new_sheet(options.folder)


def run_check(options: Namespace) -> int:
    return 0 if authoring.check_sheets(options.folder, options.seed) else 1


def run_gradescope(options: Namespace) -> None:
    sheet = gradescope.find_sheet(options.sheet, options.tests)
    gradescope.write_autograder(sheet, options.out or Path(f"{sheet.name}-autograder.zip"), options.seed)


def run_info(options: Namespace) -> None:
    print(f"mrfteach {__version__} on Python {platform.python_version()}, {platform.system()} {platform.machine()}")
    libraries = "numpy", "scipy", "matplotlib", "pillow"
    print(", ".join(f"{name} {importlib.metadata.version(name)}" for name in libraries))
    if backend.REFERENCE_ONLY:
        print("kernels: none. This is a reference-only install: results are the same, but slow")
    else:
        machine = backend.load_kernel("_runtime.machine", "fast")
        print(f"kernels: compiled\nvector level: {machine.vector_level()}\nthreads: {machine.max_threads()}")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, which the usage would bury."""
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def number(kind: type, low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return kind(text)

    parse.__name__ = kind.__name__  # argparse names it when the text is no number
    return parse


def add(group: argparse._SubParsersAction, name: str, run: Callable[..., object], about: str) -> Callable[..., object]:
    """Add a command, and return the function that adds its options. `run` may return an exit code."""
    parser = group.add_parser(name, help=about, description=about)
    parser.set_defaults(run=run)
    return parser.add_argument


def build_parser() -> Parser:
    parser = Parser(prog="mrfteach", description="A course on Markov random fields.")
    parser.add_argument("--version", action="version", version=f"mrfteach {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    seed = {"type": number(int, 0, 2**63), "default": 0, "metavar": "N", "help": "seed of the tests' random cases"}
    tests = {"type": Path, "metavar": "DIR", "help": "your own folder of sheets (default: those of the package)"}

    option = add(commands, "demo", run_demo, "take a photograph through the seven topics, and write one slide for each")
    option("topic", nargs="?", choices=TOPICS, metavar="TOPIC", help=f"one of {', '.join(TOPICS)}")
    option("--image", type=Path, metavar="FILE", help="your own photograph")
    edges = "TOP", "LEFT", "BOTTOM", "RIGHT"
    option("--box", type=int, nargs=4, metavar=edges, help="pixels round the object (default: all but a margin)")
    option("--out", type=Path, default="mrfteach-demo", metavar="DIR", help="where to write (default: %(default)s)")
    option("--animate", action="store_true", help="also write a GIF for each topic")

    option = add(commands, "course", run_course, "write your own copy of the lectures and sheets; never overwrites")
    option("folder", type=Path, metavar="DIR")
    option("--only", metavar="01,02", help="just these lectures and sheets, by number or name")
    option("--from", dest="source", type=Path, metavar="DIR", help="a teacher's own lectures/ and exercises/")
    option("--update", action="store_true", help="put each corrected file beside your copy of it")
    option("--open", action="store_true", help="then start JupyterLab there")

    option = add(commands, "grade", run_grade, "give the points of each task, and the likely mistake")
    option("path", type=Path, metavar="PATH", help="a sheet's folder, a folder of sheets, a .py file or a zip file")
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
    actions = commands.add_parser("sheet", help=about, description=about).add_subparsers(required=True)
    option = add(actions, "new", run_new, "start a sheet with hidden cases; its solution goes in ../solutions")
    option("folder", type=Path, metavar="DIR")
    option = add(actions, "check", run_check, "prove that the solution earns everything, and the stub nothing")
    option("folder", type=Path, metavar="DIR", help="a sheet, or a folder of sheets")
    option("--seed", **seed)

    option = add(commands, "gradescope", run_gradescope, "write a sheet's autograder, to upload to Gradescope")
    option("sheet", metavar="SHEET", help="a sheet's folder, name or number")
    option("--tests", **tests)
    option("--seed", **seed)
    option("--out", type=Path, metavar="FILE", help="default: SHEET-autograder.zip")

    add(commands, "info", run_info, "print versions, vector level and threads")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gives one line and a non-zero exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name or symbol must not crash a narrow terminal
    options = build_parser().parse_args(arguments)
    try:
        return options.run(options) or 0
    except (ValueError, OSError, ImportError) as error:
        print(f"mrfteach: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mrfteach: interrupted", file=sys.stderr)
        return 130
