"""The `mrfteach` command. Each subcommand loads what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
lazy import importlib.metadata
lazy import io
lazy import platform

from . import __version__
from .grading.commands import add_commands
lazy from ._runtime import backend
lazy from .demos import tour

TOPICS = ("ising", "labeling", "tv", "meanfield", "mcmc", "trees", "perturb")


def demo(options: argparse.Namespace) -> int:
    topics = [options.topic] if options.topic else TOPICS
    tour.run(topics, image=options.image, box=options.box, out=options.out, animate=options.animate)
    return 0


def info(options: argparse.Namespace) -> int:
    print(f"mrfteach {__version__} on Python {platform.python_version()}, {platform.system()} {platform.machine()}")
    print(
        ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("numpy", "scipy", "matplotlib", "pillow"))
    )
    if backend.REFERENCE_ONLY:
        print("kernels: none. This is a reference-only install: results are the same, but slow")
    else:
        machine = backend.load_kernel("_runtime.machine", "fast")
        print(f"kernels: compiled\nvector level: {machine.vector_level()}\nthreads: {machine.max_threads()}")
    return 0


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mrfteach", description="A course on Markov random fields.")
    parser.add_argument("--version", action="version", version=f"mrfteach {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    about = "take a photograph through the seven topics, and write one slide for each"
    command = commands.add_parser("demo", help=about, description=about)
    command.add_argument("topic", nargs="?", choices=TOPICS, metavar="TOPIC", help=f"one of {', '.join(TOPICS)}")
    command.add_argument("--image", type=Path, metavar="FILE", help="your own photograph")
    command.add_argument(
        "--box",
        type=int,
        nargs=4,
        metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
        help="pixels round the object to cut out (default: all but a margin)",
    )
    command.add_argument(
        "--out", type=Path, default=Path("mrfteach-demo"), metavar="DIR", help="where to write (default: %(default)s)"
    )
    command.add_argument("--animate", action="store_true", help="also write a GIF for each topic")
    command.set_defaults(run=demo)

    add_commands(commands)
    commands.add_parser("info", help="print versions, vector level and threads").set_defaults(run=info)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gives one line and a non-zero exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name or symbol must not crash a narrow terminal
    options = build_parser().parse_args(arguments)
    try:
        return options.run(options)
    except (ValueError, OSError, ImportError) as error:
        print(f"mrfteach: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mrfteach: interrupted", file=sys.stderr)
        return 130
