import numpy as np
import pytest
from PIL import Image

from mrfteach.io.images import read_image

RGB = np.kron(np.array([[[255, 0, 0], [0, 0, 255], [255, 255, 255]]], np.uint8), np.ones((16, 16, 1), np.uint8))


def saved(picture, path, **options):
    picture.save(path, **options)
    return read_image(path)


@pytest.mark.parametrize(("mode", "name"), [("RGB", "a.PNG"), ("RGBA", "a.png"), ("P", "a.gif"), ("CMYK", "a.tif")])
def test_color_modes(tmp_path, mode, name):
    np.testing.assert_array_equal(saved(Image.fromarray(RGB).convert(mode), tmp_path / name), RGB)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_gray_keeps_its_depth(tmp_path, dtype, name):
    gray = np.linspace(0, np.iinfo(dtype).max, 12).astype(dtype).reshape(3, 4)
    np.testing.assert_array_equal(saved(Image.fromarray(gray), tmp_path / name), gray, strict=True)
    assert read_image(tmp_path / name, max_side=2).dtype == dtype


def test_transparent_is_white(tmp_path):
    pixels = np.array([[[9, 9, 9, 0], [9, 9, 9, 255]]], np.uint8)
    assert saved(Image.fromarray(pixels), tmp_path / "a.png").tolist() == [[[255] * 3, [9] * 3]]


def test_a_phones_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: turn clockwise to view
    upright = saved(Image.fromarray(RGB), tmp_path / "a.jpg", exif=exif, quality=100, subsampling=0)
    np.testing.assert_allclose(upright.astype(int), np.rot90(RGB, -1), atol=3)


def test_damaged_files_are_named(tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(RGB).save(path)
    for content in b"", b"not a picture", path.read_bytes()[:60]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"a\.png"):
            read_image(path)


@pytest.mark.parametrize("path", [None, 999, RGB], ids=["none", "descriptor", "array"])
def test_only_a_files_name_is_taken(path):
    with pytest.raises(ValueError, match="name of a file"):
        read_image(path)
