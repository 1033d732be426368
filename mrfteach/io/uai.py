"""The format of the UAI inference competitions: cardinalities, each factor's variables, then each factor's table."""

import decimal
import itertools
import math
import re
import warnings
from collections.abc import Mapping

import numpy as np

from .._runtime import checks
from .._runtime.checks import Floats
from ..models.bayes_net import BayesNet
from ..models.factor_graph import Factor, FactorGraph, Model, cardinalities_of, check_any_model, factors_of
from ..models.mrf import MAX_NODES, MRF
from .text import MAX_TABLE_ENTRIES, FilePath, error_at, expected, text_of, write_lines

NORMALIZED = 1e-5  # how far from 1 the rows of a BAYES file may sum
# exp(−E) leaves the range of a float64 near |E| = 708. Past this energy the text is converted in decimal.
FLOAT_RANGE = 700
MAX_ENERGY = 1e17
DECIMALS = decimal.Context(prec=20, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])


class _Words:
    """A file's words, read in turn. `#` starts a comment."""

    def __init__(self, text: str) -> None:
        self.text = re.sub("#.*", "", text)
        self.words, self.read = self.text.split(), 0

    def error(self, index: int, problem: str) -> ValueError:
        word = next(itertools.islice(re.finditer(r"\S+", self.text), index, None), None)
        return error_at(self.text, word.start() if word else len(self.text), problem)

    def unexpected(self, index: int, what: str) -> ValueError:
        return self.error(index, expected(what, self.words[index] if index < len(self.words) else None))

    def integer(self, what: str, low: int = 0, high: int = MAX_NODES) -> int:
        word = self.words[self.read] if self.read < len(self.words) else ""
        if not (word.isdecimal() and len(word) < 20 and low <= int(word) <= high):
            raise self.unexpected(self.read, f"{what} ({low:,}{f' to {high:,}' * (high > low)})")
        self.read += 1
        return int(word)

    def energy(self, index: int, what: str) -> float:
        """−log of one word."""
        number = DECIMALS.create_decimal(self.words[index] if index < len(self.words) else "NaN")
        if not number.is_finite() or number < 0:
            raise self.unexpected(index, f"an entry of {what} (a finite number of 0 or more)")
        return float(-DECIMALS.ln(number)) if number else math.inf

    def energies(self, count: int, what: str) -> Floats:
        """−log of the next words."""
        first, words = self.read, self.words[self.read : self.read + count]
        self.read += count
        try:
            values = list(map(float, words))
        except ValueError:
            values = [math.nan] * len(words)
        if len(words) < count:
            values.append(math.nan)
        return np.array(
            [0 - math.log(p) if 1e-304 < p < 1e304 else self.energy(first + i, what) for i, p in enumerate(values)]
        )

    def end(self) -> None:
        if self.read < len(self.words):
            raise self.unexpected(self.read, "the end of the file")


def read_uai(path: FilePath) -> Model:
    """Read a MARKOV or BAYES file. Its tables hold potentials, whose −log become the model's energies.

    Returns
    -------
    MRF, FactorGraph or BayesNet
        MARKOV gives an `MRF` if every factor is unary or pairwise, and else a `FactorGraph`. BAYES gives a
        `BayesNet`, or a `FactorGraph` if its tables are not normalized.

    Examples
    --------
    >>> import mrfteach as mt, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "pair.uai").write_text("MARKOV  2  2 2  1  2 0 1  4  3 1 1 3")
    ...     model = mt.io.read_uai(f"{folder}/pair.uai")
    >>> mt.exact.distribution(model).probabilities.round(3).tolist()
    [0.375, 0.125, 0.125, 0.375]
    """
    with text_of(path) as text:
        words = _Words(text)
        kind, words.read = "".join(words.words[:1]).upper(), 1
        if kind not in ("MARKOV", "BAYES"):
            raise words.unexpected(0, "MARKOV or BAYES")
        n = words.integer("the number of variables", 1)
        sizes = [words.integer(f"the cardinality of variable {i}", 1, MAX_TABLE_ENTRIES // n) for i in range(n)]
        scopes = [_read_scope(words, f"factor {f}", n) for f in range(words.integer("the number of factors"))]
        factors = [_read_table(words, f"factor {f}", scope, sizes) for f, scope in enumerate(scopes)]
        words.end()
        return _directed(sizes, factors) if kind == "BAYES" else _undirected(sizes, factors)


def _read_scope(words: _Words, name: str, n: int) -> tuple[int, ...]:
    count = words.integer(f"the number of variables of {name}", 0, min(n, 64))
    scope = tuple([words.integer(f"a variable of {name}", 0, n - 1) for _ in range(count)])
    if len(set(scope)) < count:
        raise words.error(words.read - 1, f"{name} lists a variable twice")
    return scope


def _read_table(words: _Words, name: str, scope: tuple[int, ...], sizes: list[int]) -> Factor:
    shape = [sizes[i] for i in scope]
    count = words.integer(f"the number of entries of {name}", math.prod(shape), math.prod(shape))
    return Factor(scope, words.energies(count, name).reshape(shape))


def _undirected(sizes: list[int], factors: list[Factor]) -> Model:
    pairs, k = [factor for factor in factors if len(factor.variables) != 1], max(sizes)
    if any(len(variables) != 2 for variables, _ in pairs) or len(pairs) * k * k > MAX_TABLE_ENTRIES:
        return FactorGraph(sizes, factors)
    unary, pairwise = np.where(np.arange(k) < np.c_[sizes], 0.0, np.inf), np.zeros((len(pairs), k, k))
    for variables, table in factors:
        if len(variables) == 1:
            unary[variables[0], : len(table)] += table
    for e, (_, table) in enumerate(pairs):
        pairwise[e, : table.shape[0], : table.shape[1]] = table
    return MRF(unary, [variables for variables, _ in pairs], pairwise)


def _directed(sizes: list[int], factors: list[Factor]) -> Model:
    """The last variable of each factor is the child."""
    tables = {}
    for variables, energies in factors:
        if not variables or energies.min() < -1 or np.abs(np.exp(-energies).sum(axis=-1) - 1).max() > NORMALIZED:
            return FactorGraph(sizes, factors)
    for f, (variables, energies) in enumerate(factors):
        *parents, child = map(str, variables)
        if child in tables:
            raise ValueError(f"factor {f} is a second table for variable {child}, which BAYES does not allow")
        tables[child] = parents, np.exp(-energies)
    return BayesNet({str(i): k for i, k in enumerate(sizes)}, tables)


def write_uai(model: Model, path: FilePath) -> None:
    """Write any model: a `BayesNet` as BAYES, and the others as MARKOV. The format keeps no names and no grid shape.

    Examples
    --------
    >>> import mrfteach as mt, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mt.io.write_uai(mt.chain([[0, 800], [900, 0]], mt.potts(2)), f"{folder}/chain.uai")
    ...     round(mt.io.read_uai(f"{folder}/chain.uai").energy([1, 0]), 9)
    1701.0
    """
    sizes, factors = cardinalities_of(check_any_model(model)), factors_of(model)
    lines = ["BAYES" if isinstance(model, BayesNet) else "MARKOV", str(len(sizes)), " ".join(map(str, sizes))]
    lines += [str(len(factors)), *(" ".join(map(str, (len(variables), *variables))) for variables, _ in factors)]
    for f, (_, energies) in enumerate(factors):
        if isinstance(model, BayesNet):
            entries = map(repr, model.tables[f].ravel().tolist())
        else:
            entries = map(_potential, energies.ravel().tolist())
        lines += ["", str(energies.size), " ".join(entries)]
    write_lines(path, lines)


def _potential(energy: float) -> str:
    if abs(energy) < FLOAT_RANGE or energy == math.inf:
        return repr(math.exp(-energy))
    if abs(energy) > MAX_ENERGY:
        raise ValueError(f"a UAI file holds exp(−E), which cannot be written for E = {energy:g}; +inf forbids")
    return f"{DECIMALS.exp(decimal.Decimal(-energy)):e}"


def read_evidence(path: FilePath, *, sample: int | None = None) -> dict[int, int]:
    """Read a ``.uai.evid`` file as {node: label}, for ``evidence=`` or ``model.condition``.

    It holds ``count variable state ...``, or the number of such samples and then each of them. If there are several,
    `sample` says which one, from 0.

    Examples
    --------
    >>> import mrfteach as mt, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mt.io.write_evidence({3: 1, 0: 2}, f"{folder}/net.uai.evid")
    ...     mt.io.read_evidence(f"{folder}/net.uai.evid")
    {3: 1, 0: 2}
    """
    with text_of(path) as text:
        words = _Words(text)
        first, following = words.integer("the number of observations"), len(words.words) - 1
        if first == 0 and following:
            warnings.warn(f"{path} counts 0 observations, so what follows the 0 is ignored", stacklevel=2)
            samples: list[dict[int, int]] = [{}]
        else:
            words.read = int(following != 2 * first)
            samples = [_read_observations(words) for _ in range(first if words.read else 1)]
            words.end()
        if sample is None and len(samples) > 1:
            raise ValueError(f"it holds {len(samples)} samples of evidence; choose one with sample=")
        return samples[0 if sample is None else checks.integer("sample", sample, 0, len(samples) - 1)]


def _read_observations(words: _Words) -> dict[int, int]:
    observed: dict[int, int] = {}
    for _ in range(words.integer("the number of observations")):
        i = words.integer("an observed variable")
        a = words.integer(f"the state of variable {i}")
        if observed.setdefault(i, a) != a:
            raise words.error(words.read - 1, f"variable {i} is observed as both {observed[i]} and {a}")
    return observed


def write_evidence(evidence: Mapping[int, int], path: FilePath) -> None:
    """Write {node: label} as a ``.uai.evid`` file. ``net.check_evidence`` turns names into these numbers.

    Examples
    --------
    >>> import mrfteach as mt, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mt.io.write_evidence({3: 1}, f"{folder}/net.uai.evid")
    ...     pathlib.Path(folder, "net.uai.evid").read_text().split()
    ['1', '3', '1']
    """
    if not isinstance(evidence, Mapping):
        raise ValueError(f"evidence must be a dict {{node: label}}, not {type(evidence).__name__}")
    numbers = [checks.integer("each node and label", number) for pair in evidence.items() for number in pair]
    write_lines(path, [" ".join(map(str, [len(evidence), *numbers]))])
