"""Compile every .pyx under mrfteach/. docs/install.md lists the MRFTEACH_* build options."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import CompileError, LinkError, PlatformError


def option(name: str, *choices: str) -> str:
    """Read a build option from the environment; the first choice is the default."""
    value = os.environ.get(f"MRFTEACH_{name}") or choices[0]
    if value not in choices:
        sys.exit(f"MRFTEACH_{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


SIMD_FLAGS = {"dispatch": [], "baseline": [], "avx2": ["-march=x86-64-v3"], "avx512": ["-march=x86-64-v4"]}
SIMD = option("SIMD", *SIMD_FLAGS)
OPENMP = option("OPENMP", "auto", "on", "off")
CHECKS = option("CHECKS", "none", "bounds", "sanitize")
REFERENCE_ONLY = option("KERNELS", "compiled", "none") == "none"
# Builds with different options must not reuse each other's files.
BUILD = "build/reference" if REFERENCE_ONLY else f"build/{SIMD}-{OPENMP}-{CHECKS}"
SHARED = "mrfteach._runtime.fast._cyutility"
USES_PYTHON = "#include <Python.h>\nint main(void) { return 0; }\n"
USES_OPENMP = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n"
NO_COMPILER = """mrfteach's kernels need a C compiler and Python's headers, and a trial program did not build.
Install those, or a wheel of mrfteach. Or set MRFTEACH_KERNELS=none for a slow install without the kernels."""


class BuildCourse(build_py):
    """Put the lectures and the task sheets, but not their solutions, inside the package."""

    def run(self) -> None:
        if self.editable_mode:
            if REFERENCE_ONLY:
                sys.exit("a reference-only install cannot be editable: leave out -e")
            return
        package = Path(self.build_lib, "mrfteach")
        shutil.rmtree(package / "_course", ignore_errors=True)
        super().run()
        for folder in "lectures", "exercises":
            unwanted = shutil.ignore_patterns("solutions", ".*", "__pycache__", "*.so", "*.c")
            shutil.copytree(folder, package / "_course" / folder, ignore=unwanted)
        for name in "setup.py", "pyproject.toml", "README.md":  # a Gradescope zip builds the package again from these
            shutil.copy(name, package / "_course")
        if REFERENCE_ONLY:
            (package / "_runtime" / "REFERENCE_ONLY").touch()


class BuildKernels(build_ext):
    """Choose flags for the compiler at hand, and use OpenMP if it has it."""

    def run(self) -> None:
        if self.inplace:
            self.build_lib = f"{BUILD}/inplace"  # not pip's temporary folder, so that only what changed is rebuilt
        super().run()

    def build_extensions(self) -> None:
        if not self.builds(USES_PYTHON, [], []):
            sys.exit(NO_COMPILER)
        if self.compiler.compiler_type == "msvc":
            compiling, linking, openmp = ["/O2"], [], (["/openmp"], [])
        else:
            # No -ffast-math: infinities carry meaning. These two only let loops with a branch or a sqrt vectorize.
            compiling = ["-O3", "-g0", "-fno-trapping-math", "-fno-math-errno", "-Wno-attributes", *SIMD_FLAGS[SIMD]]
            linking, openmp = [], (["-fopenmp"], ["-fopenmp"])
        if CHECKS != "none":
            compiling += ["-O1"]
        if CHECKS == "sanitize":
            linking += ["-fsanitize=address,undefined"]
            compiling += [*linking, "-fno-sanitize-recover=all", "-g"]
        if OPENMP == "on" or (OPENMP == "auto" and self.builds(USES_OPENMP, *openmp)):
            compiling, linking = compiling + openmp[0], linking + openmp[1]
        elif OPENMP == "auto":
            self.warn("this compiler has no OpenMP, so the kernels will use one thread")
        for extension in self.extensions:
            extension.extra_compile_args, extension.extra_link_args = compiling, linking
            extension.define_macros = [("MRFTEACH_DISPATCH", str(int(SIMD == "dispatch")))]
        self.parallel = self.parallel or os.process_cpu_count()
        super().build_extensions()

    def builds(self, program: str, compiling: list[str], linking: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(program)
            try:
                objects = self.compiler.compile([str(probe)], output_dir=folder, extra_postargs=compiling)
                self.compiler.link_executable(objects, "probe", output_dir=folder, extra_postargs=linking)
            except (CompileError, LinkError, PlatformError, OSError) as error:
                self.warn(str(error))
                return False
        return True


def kernels() -> list[Extension]:
    sources = sorted(Path("mrfteach").rglob("*.pyx"))
    extensions = [Extension(".".join(source.with_suffix("").parts), [source.as_posix()]) for source in sources]
    return cythonize(
        [*extensions, Extension(SHARED, [SHARED.replace(".", "/") + ".c"])],
        build_dir=BUILD,
        shared_utility_qualified_name=SHARED,  # one copy of the memoryview code, not one in each kernel
        compiler_directives={
            "boundscheck": CHECKS == "bounds",
            "initializedcheck": CHECKS == "bounds",
            "wraparound": False,
            "cdivision": True,
            "cpow": True,
        },
    )


if __name__ == "__main__":
    setup(
        ext_modules=[] if REFERENCE_ONLY else kernels(),
        cmdclass={"build_py": BuildCourse, "build_ext": BuildKernels},
        options={"build": {"build_base": BUILD}},
    )
