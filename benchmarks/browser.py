"""Real JupyterLab, on this machine alone, in headless Chromium. `python -m benchmarks.browser` times the live demos."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import Page, expect, sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE = 60_000  # milliseconds
# No news, update checks or extension index: the server has no business on the network.
OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@contextmanager
def browser_page(width: int = 1400, height: int = 1000) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield page


class Notebook:
    """An open notebook whose first cell we type into and run."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.screen, self.caption = page.locator(".mrfteach-screen"), page.locator(".mrfteach-caption")

    def run(self, code: str, cell: int = 0):
        """Run code in a cell, wait for it to end, and return the cell's output."""
        place = self.page.locator(".jp-Notebook .jp-CodeCell").nth(cell)
        prompt = place.locator(".jp-InputPrompt")
        before = prompt.inner_text()
        place.locator(".cm-content").fill(code)
        self.page.keyboard.press("Control+Enter")
        expect(prompt).not_to_have_text(before)
        expect(prompt).not_to_contain_text("*")
        return place.locator(".jp-OutputArea")

    def show(self, code: str) -> None:
        self.run(code)
        self.wait_for_frames(1, since=0)

    def frame(self) -> int:
        return int(self.screen.get_attribute("data-frame") or 0)

    def wait_for_frames(self, count: int, since: int | None = None) -> None:
        goal = (self.frame() if since is None else since) + count
        self.page.wait_for_function(
            "goal => document.querySelector('.mrfteach-screen')?.dataset.frame >= goal", arg=goal
        )

    def picture(self) -> str:
        return self.screen.evaluate("canvas => canvas.toDataURL()")

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        """Draw a stroke between two (x, y) pixels of the canvas."""
        box, mouse = self.screen.bounding_box(), self.page.mouse
        scale = box["width"] / self.screen.evaluate("canvas => canvas.width")
        mouse.move(box["x"] + scale * start[0], box["y"] + scale * start[1])
        mouse.down()
        mouse.move(box["x"] + scale * end[0], box["y"] + scale * end[1], steps=4)
        mouse.up()


@contextmanager
def notebook() -> Iterator[Notebook]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell() for _ in range(2)]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), Path(scratch, "demo.ipynb"))
        token = secrets.token_hex()
        private = {f"JUPYTER_{kind}_DIR": f"{scratch}/.{kind}" for kind in ("CONFIG", "DATA", "RUNTIME")}
        command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
        environment = os.environ | private | {"JUPYTER_TOKEN": token}
        server = subprocess.Popen([*command, *OFFLINE], cwd=scratch, env=environment, stderr=subprocess.DEVNULL)
        try:
            with browser_page() as page:
                page.goto(f"http://127.0.0.1:{_port(server, Path(scratch))}/lab/tree/demo.ipynb?token={token}")
                page.get_by_text("(ipykernel) | Idle").wait_for(state="attached")
                opened = Notebook(page)
                opened.run("import numpy as np, mrfteach as mt")
                yield opened
        finally:
            server.terminate()
            server.wait()


def _port(server: subprocess.Popen, scratch: Path) -> int:
    deadline = time.monotonic() + PATIENCE / 1000
    while server.poll() is None and time.monotonic() < deadline:
        for path in scratch.glob(".RUNTIME/jpserver-*.json"):
            if (text := path.read_text(encoding="utf-8")).endswith("}"):
                return json.loads(text)["port"]
        time.sleep(0.1)
    raise RuntimeError("JupyterLab did not start")


def main() -> None:
    with notebook() as book:
        for demo in "ising()", "gibbs_and_mean_field()", "annealing()":
            book.show(f"mt.demos.{demo}")
            book.wait_for_frames(3)
            first, start = book.frame(), time.perf_counter()
            book.wait_for_frames(45, since=first)
            print(f"{demo}: {(book.frame() - first) / (time.perf_counter() - start):.1f} frames a second")
        book.show("mt.demos.grabcut()")
        book.drag((52, 8), (356, 290))
        start = time.perf_counter()
        book.wait_for_frames(1, since=1)
        print(f"grabcut(): {time.perf_counter() - start:.2f} s from the stroke to the cut")


if __name__ == "__main__":
    main()
