"""The process in which a submission runs. It goes through its stages in order, and writes a verdict after each.

The stages are: collect the teacher's tests, import the student's file, then run the tests of each task. For each
stage the grader has handed over a secret, which is written back only if the stage was seen to succeed.
"""

import json
import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .sheets import ANSWERS, COLLECTING, HIDDEN_TESTS, IMPORTING, TESTS, read_sheet
from .student import explain, import_answers

LARGEST_FILE = 2**28
LONGEST_MESSAGE = 1500
UNUSED_PLUGINS = [
    "cacheprovider",
    "stepwise",
    "doctest",
    "junitxml",
    "pastebin",
    "faulthandler",
    "debugging",
    "terminal",
]


class Examiner:
    """A pytest plugin that takes over the loop through the tests."""

    def __init__(self, verdicts: str, proofs: dict[str, str]) -> None:
        self.sheet, self.proofs = read_sheet(Path.cwd()), proofs
        self.verdicts = os.open(verdicts, os.O_WRONLY | os.O_APPEND)
        self.complaint, self.finished = "", False

    def conclude(self, stage: str, complaint: str) -> None:
        verdict = {"complaint": complaint[:LONGEST_MESSAGE]} if complaint else {"proof": self.proofs[stage]}
        os.write(self.verdicts, f"\n{json.dumps({'stage': stage} | verdict)}\n".encode())

    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.tbstyle = "native"  # nobody reads pytest's own tracebacks, and this style costs least

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.complaint = f"{report.nodeid}: {report.longreprtext.splitlines()[-1].removeprefix('E').strip()}"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        if call.excinfo and not self.complaint:
            why = explain(call.excinfo.value, self.sheet.folder, hidden=item.path.name == HIDDEN_TESTS)
            self.complaint = why or f"{item.name} failed."
        self.finished |= call.when == "call"
        return (yield)

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        tests = self.sort_by_task(session.items)
        self.conclude(COLLECTING, self.complaint)
        try:
            if not self.complaint and self.import_submission():
                for task in (task for task in self.sheet.tasks if task in self.proofs):
                    complaints = filter(None, map(self.run_test, tests[task]))
                    self.conclude(task, next(complaints, ""))  # the first failure ends a task
        finally:
            os._exit(0)  # at once, whatever threads or exit handlers the submission has left

    def sort_by_task(self, items: list[pytest.Item]) -> dict[str, list[pytest.Item]]:
        tests: dict[str, list[pytest.Item]] = {task: [] for task in self.sheet.tasks}
        for item in items:
            if task := self.sheet.task_of(item.name.partition("[")[0]):
                tests[task].append(item)
            else:
                self.complaint = self.complaint or f"{item.name} is not named test_TASK... after any task in TASKS"
        for task in (task for task in tests if not tests[task]):
            self.complaint = self.complaint or f"no test is named test_{task} or test_{task}_..."
        return tests

    def import_submission(self) -> bool:
        try:
            import_answers(self.sheet.folder / ANSWERS)
        except BaseException as error:
            self.conclude(IMPORTING, explain(error, self.sheet.folder) or type(error).__name__)
            return False
        self.conclude(IMPORTING, "")
        return True

    def run_test(self, item: pytest.Item) -> str:
        self.complaint, self.finished = "", False
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return self.complaint or ("" if self.finished else f"{item.name} did not run.")


def main() -> None:
    job = json.load(sys.stdin)  # to its end, so that input() fails at once
    if sys.platform != "win32":
        import resource

        # The grader enforces the limits. These hold even if it is killed first.
        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: LARGEST_FILE, resource.RLIMIT_CPU: job["seconds"]}
        for kind, limit in limits.items():
            if resource.getrlimit(kind)[1] == resource.RLIM_INFINITY:
                resource.setrlimit(kind, (limit, limit))
    options = ["-c", os.devnull, "--rootdir=.", "--confcutdir=.", "--import-mode=importlib", "--assert=plain", "-s"]
    options += ["--disable-plugin-autoload", *(f"-pno:{plugin}" for plugin in UNUSED_PLUGINS)]
    files = [name for name in (TESTS, HIDDEN_TESTS) if os.path.exists(name)]
    sys.exit(pytest.main(options + files, plugins=[Examiner(job["verdicts"], job["proofs"])]))


if __name__ == "__main__":
    main()
