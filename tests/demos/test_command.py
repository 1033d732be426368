import numpy as np
import pytest
from PIL import ExifTags, Image

import mrfteach as mt
from mrfteach.cli import TOPICS, main
from mrfteach.demos import tour


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(mt.datasets.astronaut(max_side=48)).save(tmp_path / "my photo.jpg")
    return tmp_path / "my photo.jpg"


def demo(*arguments):
    return main(["demo", *map(str, arguments)])


def test_every_topic_gets_a_slide_a_film_and_twins_that_agree(photo, tmp_path, capsys):
    assert demo("--image", photo, "--out", tmp_path / "new" / "folder", "--animate") == 0
    lines = capsys.readouterr().out.splitlines()[1:-1]
    assert [line.split()[0] for line in lines] == list(TOPICS)
    for topic, line in zip(TOPICS, lines):
        assert "identical" in line or float(line.split("differ by ")[1].split()[0]) < 1e-9
        slide = Image.open(tmp_path / "new" / "folder" / f"{topic}.png")
        assert slide.size == (1600, 900)
        assert np.std(slide.convert("L")) > 20
        with Image.open(tmp_path / "new" / "folder" / f"{topic}.gif") as film:
            assert film.n_frames > 5


def test_a_large_photograph_is_scaled_down_with_its_box(tmp_path, capsys):
    Image.fromarray(mt.datasets.coins()).resize((1800, 120)).save(tmp_path / "wide.png")
    assert demo("labeling", "--image", tmp_path / "wide.png", "--box", 9, 30, 110, 1700, "--out", tmp_path) == 0
    assert "1800 x 120: scaled down to 600 x 40" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["phone.jpg", "phone.tif"])
def test_the_box_is_in_the_pixels_of_the_upright_photograph(tmp_path, capsys, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(mt.datasets.coins()).resize((3200, 2400)).save(tmp_path / name, exif=exif)
    photo = tour._load(tmp_path / name, (320, 160, 3200, 1600))
    assert (photo.shape, photo.box) == ((600, 450), (60, 30, 600, 300))
    assert "2400 x 3200: scaled down to 450 x 600" in capsys.readouterr().out


def test_only_its_own_slides_are_replaced(photo, tmp_path, capsys):
    assert demo("tv", "--image", photo, "--out", tmp_path) == demo("tv", "--image", photo, "--out", tmp_path) == 0
    (tmp_path / "tv.png").write_bytes(b"mine")
    assert demo("--image", photo, "--out", tmp_path) == 1
    assert "tv.png exists" in capsys.readouterr().err
    assert (tmp_path / "tv.png").read_bytes() == b"mine"
    assert not (tmp_path / "ising.png").exists()


@pytest.mark.parametrize(
    ("name", "message"), [("absent.png", "No such file"), ("text.png", "not a picture"), ("dot.png", "at least 16")]
)
def test_a_mistake_gives_one_line_and_no_file(tmp_path, capsys, name, message):
    (tmp_path / "text.png").write_text("hello")
    Image.new("RGB", (3, 3)).save(tmp_path / "dot.png")
    assert demo("--image", tmp_path / name, "--out", tmp_path / "out") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_mistyped_command_gives_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        demo("isng")
    (line,) = capsys.readouterr().err.splitlines()
    assert "ising" in line


def test_info(capsys):
    assert main(["info"]) == 0
    assert "vector level" in capsys.readouterr().out
