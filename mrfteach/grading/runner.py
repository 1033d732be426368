"""Run one student's answers to one sheet in a child process, within limits, and believe only proven passes."""

import contextlib
import itertools
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

lazy import psutil

from .output import write
from .sheets import ANSWERS, COLLECTING, IMPORTING, PACKAGE, SEED_VARIABLE, Sheet, grading_material

POLL_SECONDS = 0.05
POLLS_PER_CENSUS = 5  # to find a process's children, psutil reads every process of the machine
COLLECTING_SECONDS, IMPORTING_SECONDS = 60, 10
WAITING_FACTOR = 3  # a task that only sleeps is stopped after this many times its processor time
OUTPUT_MEGABYTES = 10
# What Python and a C compiler need in order to start. Nothing else of the teacher's environment is passed on.
INHERITED = (
    "PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "USERPROFILE",
    "APPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)",
)  # fmt: skip


@dataclass(frozen=True)
class Settings:
    """What a teacher chooses for a whole run. `seconds` replaces each task's own limit. Setting `stop` ends the run."""

    seed: int = 0
    seconds: float | None = None
    megabytes: int = 1024
    stop: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Marks:
    """The tasks that were proved to pass, why each other one failed, and any problem that sank them all."""

    sheet: Sheet
    passed: frozenset[str] = frozenset()
    complaints: Mapping[str, str] = field(default_factory=dict)
    problem: str = ""

    def points(self, task: str) -> float:
        return self.sheet.tasks[task].points if task in self.passed else 0

    @property
    def score(self) -> float:
        return math.fsum(map(self.points, self.sheet.tasks))

    @property
    def max_score(self) -> float:
        return math.fsum(task.points for task in self.sheet.tasks.values())


def run_sheet(sheet: Sheet, files: Mapping[str, bytes], settings: Settings) -> Marks:
    """Grade tasks.py and its helper modules, given by name. When a task takes its process down, a new one goes on."""
    material = {Path(name): content for name, content in files.items()} | grading_material(sheet)
    verdicts: dict[str, str | None] = {}
    while waiting := [task for task in sheet.tasks.values() if task.name not in verdicts]:
        stages = {COLLECTING: COLLECTING_SECONDS, IMPORTING: max(IMPORTING_SECONDS, settings.seconds or 0)}
        stages |= {task.name: settings.seconds or task.seconds for task in waiting}
        with tempfile.TemporaryDirectory(prefix="mrfteach-", ignore_cleanup_errors=True) as scratch:
            for path, content in material.items():
                write(Path(scratch, "sheet", path), content)
            found = Attempt(Path(scratch).resolve(), stages, settings).run()
        if complaint := found.pop(COLLECTING):
            raise ValueError(f"the tests of {sheet.name} do not load: {complaint}")
        if complaint := found.pop(IMPORTING):
            problem = f"{ANSWERS} does not import, so no task can run.\n{complaint}"
            if not verdicts:
                return Marks(sheet, problem=problem)
            found = dict.fromkeys((task.name for task in waiting), problem)
        verdicts |= found
    passed = frozenset(task for task, complaint in verdicts.items() if complaint is None)
    return Marks(sheet, passed, {task: complaint for task, complaint in verdicts.items() if complaint})


class Attempt:
    """One child process, watched from outside by means that every system has: its files, and what psutil sees."""

    def __init__(self, scratch: Path, stages: dict[str, float], settings: Settings) -> None:
        self.scratch, self.stages, self.settings = scratch, stages, settings
        self.proofs = {stage: os.urandom(16).hex() for stage in stages}
        self.verdicts: dict[str, str | None] = {}  # None for a proven pass, or else the complaint
        self.family: set[psutil.Process] = set()
        self.unread = b""

    @property
    def stage(self) -> str | None:
        return next((stage for stage in self.stages if stage not in self.verdicts), None)

    def run(self) -> dict[str, str | None]:
        """The verdict of each stage that was reached."""
        with (self.scratch / "output").open("ab") as self.output, (self.scratch / "verdicts").open("a+b") as self.log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mrfteach.grading.child"],
                cwd=self.scratch / "sheet",
                env=self.environment(),
                stdin=subprocess.PIPE,
                stdout=self.output,
                stderr=self.output,
                start_new_session=True,
            )
            try:
                self.family.add(psutil.Process(self.process.pid))
                self.hand_over_job()
                complaint = self.watch()
            finally:
                self.kill()
        if self.stage and not (self.verdicts.get(COLLECTING) or self.verdicts.get(IMPORTING)):
            self.verdicts[self.stage] = self.last_words() if self.stage == COLLECTING else complaint
        return self.verdicts

    def environment(self) -> dict[str, str]:
        paths = [str(PACKAGE.parent), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        return (
            {name: os.environ[name] for name in INHERITED if name in os.environ}
            | dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(self.scratch))
            | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONUTF8"], "1")
            | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, paths)), "PYTHONHASHSEED": "0", "MPLBACKEND": "Agg"}
            | {SEED_VARIABLE: str(self.settings.seed)}
        )

    def hand_over_job(self) -> None:
        job = {"verdicts": self.log.name, "proofs": self.proofs, "seconds": math.ceil(2 * sum(self.stages.values()))}
        assert self.process.stdin
        with contextlib.suppress(OSError), self.process.stdin as pipe:  # a child that died early is reported below
            pipe.write(json.dumps(job).encode())

    def watch(self) -> str:
        """Wait until the child ends or breaks a limit, and say which it was."""
        stage, idle_polls, seconds_before, printed_before = self.stage, 0, 0.0, 0
        for poll in itertools.count(1):
            if self.settings.stop.is_set():
                break
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(POLL_SECONDS)
            if poll % POLLS_PER_CENSUS == 0 and self.process.returncode is None:
                with contextlib.suppress(psutil.Error):
                    self.family.update(psutil.Process(self.process.pid).children(recursive=True))
            seconds, megabytes, queued = self.usage()
            printed = sum(os.fstat(file.fileno()).st_size for file in (self.output, self.log))
            self.read_verdicts()
            if self.process.returncode is not None or self.stage is None:
                return _describe_end(self.process.returncode or 0)
            # Polls are counted, not read off a clock: neither a laptop's sleep nor a busy machine costs a student.
            idle_polls += not queued
            if self.stage != stage:
                stage, idle_polls, seconds_before, printed_before = self.stage, 0, seconds, printed
                continue
            limit = self.stages[self.stage]
            if seconds - seconds_before > limit or idle_polls * POLL_SECONDS > WAITING_FACTOR * limit:
                return f"It timed out: the limit is {limit:g} seconds. Is there an endless loop, or needless work?"
            if megabytes > self.settings.megabytes:
                return f"It was stopped for using more than {self.settings.megabytes} MB of memory."
            if printed - printed_before > OUTPUT_MEGABYTES * 1e6:
                return f"It was stopped for more than {OUTPUT_MEGABYTES} MB of output. Is there a print in a loop?"
        raise KeyboardInterrupt

    def usage(self) -> tuple[float, float, bool]:
        """The processor seconds and megabytes of the child and all that it has started, and whether any of them has
        a processor or queues for one. Only Linux tells that apart from sleep."""
        seconds, megabytes, queued = 0.0, 0.0, False
        for member in list(self.family):
            try:
                seconds += sum(member.cpu_times()[:4])
                megabytes += member.memory_info().rss / 2**20
                queued |= sys.platform == "linux" and member.status() == psutil.STATUS_RUNNING
            except psutil.Error:
                self.family.discard(member)
        return seconds, megabytes, queued

    def read_verdicts(self) -> None:
        """Take in new lines. One that is not a verdict on the stage in hand was not written by the examiner."""
        *lines, self.unread = (self.unread + self.log.read(2**20)).split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError, RecursionError):
                match json.loads(line):
                    case {"stage": str(stage), "proof": proof} if stage == self.stage and proof == self.proofs[stage]:
                        self.verdicts[stage] = None
                    case {"stage": str(stage), "complaint": str(complaint)} if stage == self.stage and complaint:
                        self.verdicts[stage] = complaint

    def kill(self) -> None:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        for member in self.family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        self.process.kill()
        self.process.wait()

    def last_words(self) -> str:
        lines = (self.scratch / "output").read_text(encoding="utf-8", errors="replace").strip().splitlines()
        return lines[-1] if lines else "the grader's process was stopped before it had read them"


def _describe_end(code: int) -> str:
    if code < 0 or code >= 0xC0000000:  # a signal, or an exception code of Windows
        return f"It crashed Python ({signal.strsignal(-code) if code < 0 else hex(code)})."
    return f"It ended Python (exit code {code}) before its tests had finished. A task should return its answer."
