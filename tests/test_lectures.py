import os

import nbclient
import nbformat
import pytest

from tests.support import ROOT

LECTURES = sorted((ROOT / "lectures").glob("*.ipynb"))


def test_twelve_lectures_each_with_a_sheet():
    assert [path.name[:2] for path in LECTURES] == [f"{number:02}" for number in range(1, 13)]
    assert all((ROOT / "exercises" / path.stem / "tasks.py").exists() for path in LECTURES)


@pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
def test_lecture_runs(path, tmp_path):
    book = nbformat.read(path, as_version=4)
    cells = [cell for cell in book.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells), "lectures are stored without outputs"
    code = "".join(cell.source for cell in cells)
    assert "viz.source(" in code
    assert "viz.race(" in code

    client = nbclient.NotebookClient(book, timeout=300, resources={"metadata": {"path": str(tmp_path)}})
    client.execute(env={name: value for name, value in os.environ.items() if name != "MPLBACKEND"})
    outputs = [output for cell in cells for output in cell.outputs]
    assert sum(output.output_type == "display_data" and "image/png" in output.data for output in outputs) >= 5
    assert not [output.text for output in outputs if output.get("name") == "stderr" and "Warning" in output.text]
