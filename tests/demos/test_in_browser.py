"""The live demos in real JupyterLab. One test, since starting the server and the browser takes longest."""

import re
import shutil

from tests.support import missing, peer


def test_live_demos():
    expect = peer("playwright.sync_api").expect
    if not shutil.which("chromium"):
        missing("needs chromium on PATH")
    with peer("benchmarks.browser").notebook() as book:
        requests = []
        book.page.on("request", lambda request: requests.append(request.url))
        for check in a_slider_changes_the_lattice, pause_reset_and_rerun, a_stroke_changes_the_cut, errors_show_as_text:
            check(book, expect)
        assert not [url for url in requests if not re.match(r"(blob:)?http://127\.0\.0\.1:|data:", url)]


def a_slider_changes_the_lattice(book, expect):
    book.show("demo = mt.demos.ising(rng=0); demo")
    before = book.picture()
    field = book.page.locator(".widget-slider", has_text="field").locator(".noUi-base")
    field.click(position={"x": field.bounding_box()["width"] - 2, "y": 2})
    expect(book.caption).to_contain_text("magnetization +0.9")
    assert book.picture() != before
    expect(book.run("6 * 7", cell=1)).to_contain_text("42")  # the kernel answers while the demo runs


def pause_reset_and_rerun(book, expect):
    def steps_after_a_second():
        book.page.wait_for_timeout(1000)
        return book.run("demo.steps", cell=1).locator("pre").inner_text()

    def stands_still():
        return steps_after_a_second() == steps_after_a_second()

    assert not stands_still()
    book.page.get_by_role("button", name="Pause").click()
    assert stands_still()
    book.page.get_by_role("button", name="Reset").click()
    expect(book.caption).to_contain_text(re.compile(r"[+-]0\.00"))
    book.page.get_by_role("button", name="Pause").click()
    book.wait_for_frames(3)
    book.show("mt.demos.ising(side=32)")
    assert stands_still()


def a_stroke_changes_the_cut(book, expect):
    book.show("demo = mt.demos.grabcut(); demo")
    before = book.picture()
    book.drag((52, 8), (356, 290))
    expect(book.caption).to_contain_text("sample")
    assert book.picture() != before
    expect(book.run("demo.state.cut.mask[100, 210]", cell=1)).to_contain_text("True")
    book.page.get_by_role("button", name="background").click()
    book.drag((190, 100), (230, 100))
    expect(book.caption).to_have_text("The cut.")
    expect(book.run("demo.state.cut.mask[100, 210]", cell=1)).to_contain_text("False")


def errors_show_as_text(book, expect):
    book.show("mt.demos.live(lambda state, rng: int('<b>x</b>'), np.eye(4))")
    expect(book.caption).to_contain_text("'<b>x</b>'")
