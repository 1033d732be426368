"""Models and pictures as other programs save them: UAI with its evidence files, BIF, and image files."""

lazy from .bif import read_bif
lazy from .images import read_image
lazy from .uai import read_evidence, read_uai, write_evidence, write_uai

__all__ = ["read_bif", "read_evidence", "read_image", "read_uai", "write_evidence", "write_uai"]
