"""Folders and zip files as students hand them in, and as Canvas and Moodle export them."""

import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrfteach.grading.reports import cell, feedback_names
from mrfteach.grading.submissions import Student, Unusable, answer_files, list_items, list_students
from tests.grading.classroom import put, zipped

KNOWN = "01_fields", "02_ising_gibbs"


@pytest.fixture(params=["folder", "zip"])
def hand_in(request, tmp_path):
    def place(files):
        if request.param == "zip":
            return put(tmp_path, {"all.zip": zipped(files)}) / "all.zip"
        return put(tmp_path / "all", files)

    return place


def found(items):
    return answer_files(items, "01_fields", KNOWN)


@pytest.mark.parametrize(
    "files",
    [
        {"tasks.py": "mine"},
        {"Tasks.PY": "mine"},
        {"tasks (1).py": "mine"},
        {"my work/été/01_fields/tasks.py": "mine"},
        {"a/tasks.py": "mine", "__MACOSX/a/tasks.py": "", "a/._tasks.py": "", "a/.ipynb_checkpoints/tasks.py": ""},
        {"tasks.py": "mine", "venv/lib/site-packages/celery/tasks.py": ""},
        {"exercises/01_Fields (2)/tasks.py": "mine", "exercises/02_ising_gibbs/tasks.py": ""},
        {"work.ZIP": zipped({"inner.zip": zipped({"01_fields\\tasks.py": "mine"})})},
        {"tasks.py": "mine", "tasks-1.py": "mine", "work.zip": zipped({"tasks.py": "mine"})},
        {"work.zip": zipped({"../../tasks.py": "mine"})},
        {"tasks.py": "mine", "figures.zip": "not a zip", "conftest.py": "", "test_tasks.py": ""},
    ],
)
def test_the_one_tasks_file_is_found(hand_in, files):
    assert found(list_items(hand_in(files))) == {"tasks.py": b"mine"}


def test_modules_beside_it_come_along(hand_in):
    files = {"a/tasks.py": "mine", "a/helpers.py": "also", "elsewhere.py": ""}
    assert found(list_items(hand_in(files))) == {"tasks.py": b"mine", "helpers.py": b"also"}


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"homework.py": ""}, "missing.*Found: homework.py"),
        ({"tasks.py.txt": ""}, "missing.*Found: tasks.py.txt"),
        ({"02_ising_gibbs/tasks.py": ""}, "missing.*Found: 02_ising_gibbs/tasks.py"),
        ({"tasks.py": "a", "old/tasks.py": "b"}, "more than one.*old/tasks.py"),
        ({"tasks.py": "a", "tasks-1.py": "b"}, "more than one"),
        ({"tasks.py": "", "helpers.py": "a", "old/tasks.py": "", "old/helpers.py": "b"}, "more than one"),
        ({"tasks.py": "a", "work.zip": zipped({"tasks.py": "b"})}, "more than one.*work.zip/tasks.py"),
        ({"work.zip": zipped({"tasks.py": "x"})[:-30]}, "work.zip is damaged"),
        ({"work.zip": zipped({"tasks.py": b" " * 2**21})}, "larger than the limit"),
        ({f"{n}.zip": zipped({}) for n in range(21)}, "more than 20 zip files"),
    ],
)
def test_nothing_is_guessed(hand_in, files, told):
    with pytest.raises(Unusable, match=told):
        found(list_items(hand_in(files)))


def test_an_encrypted_zip_is_reported(tmp_path):
    archive = bytearray(zipped({"tasks.py": "x"}))
    archive[archive.index(b"PK\1\2") + 8] |= 1
    with pytest.raises(Unusable, match="needs a password"):
        found(list_items(put(tmp_path, {"work.zip": bytes(archive)})))


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_a_link_is_not_followed(tmp_path):
    put(tmp_path, {"key/tasks.py": "", "work/notes.txt": ""})
    (tmp_path / "work" / "tasks.py").symlink_to(tmp_path / "key" / "tasks.py")
    (tmp_path / "work" / "more").symlink_to(tmp_path / "key")
    with pytest.raises(Unusable, match="is a link"):
        found(list_items(tmp_path / "work"))


def roster(path):
    return [(s.name, s.id, s.late, found(s.items)["tasks.py"]) for s in list_students(path, KNOWN)]


def test_a_canvas_export(hand_in):
    files = {
        "adams_101_9001_tasks-2.py": "a",
        "adams_101_9002_my_2_3_notes.pdf": "",
        "adams_102_9003_work 1.zip": zipped({"01_fields/tasks.py": "b"}),
        "núñez_LATE_103_9004_tasks.py": "c",
        "LATE_anon_x7Yq2_9005_tasks.py": "d",
        "group3_104_9006_tasks.py": "e",
        "group3_104_text.html": "",
    }
    assert roster(hand_in(files)) == [
        ("adams", "101", False, b"a"),
        ("adams", "102", False, b"b"),
        ("anon_x7Yq2", "anon_x7Yq2", True, b"d"),
        ("group3", "104", False, b"e"),
        ("núñez", "103", True, b"c"),
    ]


def test_a_moodle_export(hand_in):
    files = {
        "Ann O'Neil_11_assignsubmission_file_/tasks.py": "a",
        "Ann O'Neil_11_assignsubmission_onlinetext_/onlinetext.html": "",
        "Bo Li_12_assignsubmission_file/work.zip": zipped({"x/tasks.py": "b"}),
        unicodedata.normalize("NFD", "Zoë Roux_13_assignsubmission_file_tasks.py"): "c",
    }
    assert roster(hand_in(files)) == [
        ("Ann O'Neil", "11", False, b"a"),
        ("Bo Li", "12", False, b"b"),
        ("Zoë Roux", "13", False, b"c"),
    ]


def test_a_class_that_a_teacher_collected(hand_in):
    files = {"ann/tasks.py": "a", "bo.li.zip": zipped({"tasks.py": "b"}), "cy.py": "c", ".DS_Store": ""}
    wrapped = {f"week 1/{name}": content for name, content in files.items()} | {"__MACOSX/week 1/._cy.py": ""}
    assert [(name, answer) for name, _, _, answer in roster(hand_in(wrapped))] == [
        ("ann", b"a"),
        ("bo.li", b"b"),
        ("cy", b"c"),
    ]


def test_a_class_of_one_is_not_taken_for_a_wrapper(hand_in):
    assert roster(hand_in({"ann/tasks.py": "a", "ann/notes.txt": ""})) == [("ann", "", False, b"a")]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \r=1", "＝1", "007", "1e5", "3/4", "1" * 16]
)
def test_what_a_spreadsheet_would_change_is_marked_as_text(text):
    assert cell(text) == f"'{text.strip()}"


@given(st.lists(st.text() | st.sampled_from(["Ann", "ann", "ann-2", "CON", "../x"])))
def test_every_student_gets_a_file_of_their_own(names):
    files = feedback_names(Student(name) for name in names)
    assert len({name.casefold() for name in files}) == len(names)
    assert not any(
        set(name[:-4]) & set('./\\:*?"<>|\0') or name == "CON.txt" or len(name.encode()) > 255 for name in files
    )
