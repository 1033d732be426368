"""Sheets of tasks: what their tests are written with, and the grader that turns them into marks."""

lazy from .expectations import expect, expect_keeps_law, expect_law, seeded
lazy from .student import student_tasks

__all__ = ["expect", "expect_keeps_law", "expect_law", "seeded", "student_tasks"]
