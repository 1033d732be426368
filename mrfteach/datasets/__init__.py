"""Small pictures that ship with the course. CREDITS.md, beside this file, gives their makers and terms."""

from .photographs import FOLDER, astronaut, camera, chelsea, china, china_strokes, coffee, coins, horse
from .rendered import stereo_pair

__all__ = [
    "FOLDER",
    "astronaut",
    "camera",
    "chelsea",
    "china",
    "china_strokes",
    "coffee",
    "coins",
    "horse",
    "stereo_pair",
]
