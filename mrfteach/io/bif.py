"""The Bayesian Interchange Format, as bnlearn, pgmpy, pyAgrum and JavaBayes write it."""

import math
import re
from collections.abc import Iterator

import numpy as np

from .._runtime.checks import Floats
from ..models.bayes_net import ROUNDING, BayesNet
from .text import MAX_TABLE_ENTRIES, FilePath, error_at, expected, text_of

MARKS = frozenset("{}(),;|")
GAP = r"(?:\s+|//[^\n]*|/\*.*?\*/)*+"
TOKEN = re.compile(GAP + r'("[^"\n]*"|(?:[^\s{}(),;|"/]+|/(?![/*]))++|\S)', re.DOTALL)
PLAIN = re.compile(r'[^{}();|"/]*')  # words and commas only, which can be split all at once
# A property is free text, so it is passed over as a whole: it may hold marks, or the // of a web address.
PROPERTY = re.compile(r'(?:"[^"]*"|[^;"\n])*+(?:;|\n\s*;?)')


def _words(tokens: list[str]) -> list[str]:
    return [token.strip('"') for token in tokens if token not in MARKS]


def _phrases(tokens: list[str]) -> list[str]:
    """The words between two marks make one name."""
    phrases, joined = list[str](), False
    for token in tokens:
        if token not in MARKS:
            phrases.append(f"{phrases.pop()} {token}" if joined else token)
        joined = token not in MARKS
    return [phrase.strip('"') for phrase in phrases]


class _Parser:
    """Reads the blocks in one pass. Keywords may be in any case, and names in double quotes."""

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self.states: dict[str, list[str]] = {}
        self.tables: dict[str, tuple[list[str], Floats]] = {}

    def error(self, problem: str) -> ValueError:
        return error_at(self.text, self.position, problem)

    def token(self) -> str | None:
        match = TOKEN.match(self.text, self.position)
        self.position = match.end() if match else len(self.text)
        return match[1] if match else None

    def expect(self, *options: str) -> str:
        token = self.token()
        if token is None or token.lower() not in options:
            raise self.error(expected(" or ".join(map(repr, options)), token))
        return token.lower()

    def until(self, closing: str, separators: str = ",") -> list[str]:
        """The words and separators before a closing mark."""
        tokens, end = [], PLAIN.match(self.text, self.position).end()  # type: ignore[union-attr]
        if self.text.startswith(closing, end):
            plain, self.position = self.text[self.position : end], end + 1
            return plain.replace(",", " , ").split()
        while (token := self.token()) != closing:
            if token is None or token in ('"', "/") or (token in MARKS and token not in separators):
                raise self.error(expected(repr(closing), token))
            tokens.append(token)
        return tokens

    def names(self, closing: str, count: int, what: str) -> list[str]:
        """Commas between names are optional, unless the names have spaces in them."""
        tokens = self.until(closing)
        names = _phrases(tokens) if "," in tokens or count == 1 else _words(tokens)
        if len(names) != count:
            raise self.error(f"expected {count} {what}, but found {len(names)}")
        return names

    def statements(self, *keywords: str) -> Iterator[str]:
        """The first word of each statement of a block, whose rest the caller reads."""
        while (keyword := self.expect(*keywords, "property", "}")) != "}":
            if keyword != "property":
                yield keyword
            elif match := PROPERTY.match(self.text, self.position):
                self.position = match.end()
            else:
                raise self.error("this property does not end")

    def network(self) -> BayesNet:
        while TOKEN.match(self.text, self.position) or not self.states:
            keyword = self.expect("network", "variable", "probability")
            if keyword == "probability":
                self.probability()
                continue
            name = " ".join(self.until("{")).strip('"')
            if keyword == "variable":
                self.variable(name)
            else:
                list(self.statements())
        for name in self.states:
            if name not in self.tables:
                raise self.error(f"the file ends with no probability block for {name}")
        return BayesNet(self.states, self.tables)

    def variable(self, name: str) -> None:
        if not name:
            raise self.error("this variable has no name")
        start = self.position
        for _ in self.statements("type"):
            if name in self.states:
                raise self.error(f"variable {name} is declared twice")
            kind = " ".join(self.until("{"))
            if not (match := re.fullmatch(r"discrete ?\[ ?([1-9][0-9]{0,8}) ?\]", kind, re.IGNORECASE)):
                raise self.error(expected("'discrete [ number of states ]'", kind))
            self.states[name] = states = self.names("}", int(match[1]), f"states of {name}")
            if len(set(states)) < len(states):
                raise self.error(f"variable {name} lists a state twice")
            self.expect(";")
        if name not in self.states:
            raise error_at(self.text, start, f"variable {name} has no type")

    def family(self) -> list[str]:
        """The child and then its parents, from ``( child | parent, ... )``."""
        self.expect("(")
        tokens = self.until(")", ",|")
        family = _phrases(tokens)
        if not self.states.keys() >= set(family):
            family = _words(tokens)
        for name in family or [""]:
            if name not in self.states:
                raise self.error(f"variable {name!r} has not been declared")
        if "|" in tokens and _phrases(tokens[: tokens.index("|")]) != family[:1]:
            raise self.error("a probability block has one variable before the |")
        if family[0] in self.tables or len(set(family)) < len(family):
            raise self.error(f"the probability block of {family[0]} is its second, or lists a variable twice")
        return family

    def probability(self) -> None:
        child, *parents = self.family()
        shape, k = [len(self.states[name]) for name in parents], len(self.states[child])
        if math.prod(shape) * k > MAX_TABLE_ENTRIES or len(parents) > 62:
            raise self.error(f"the table of {child} is past the limit of {MAX_TABLE_ENTRIES:,} entries and 62 parents")
        rows: dict[int, list[float]] = {}  # by their place in the table; the default's is −1
        self.expect("{")
        for keyword in self.statements("(", "table", "default"):
            first = self.row_number(parents) if keyword == "(" else -1 if keyword == "default" else 0
            count = math.prod(shape) if keyword == "table" else 1
            numbers = self.numbers(count * k, child)
            for r in range(count):
                row = numbers[r::count]  # in a `table`, the child changes slowest
                if abs(sum(row) - 1) > ROUNDING:
                    raise self.error(f"the probabilities of {child} sum to {sum(row):g} in a row, not to 1")
                if rows.setdefault(first + r, row) is not row:
                    raise self.error(f"a row of {child} is given twice")
        default = rows.pop(-1, None)
        if default is None and len(rows) < math.prod(shape):
            place = np.unravel_index(next(r for r in range(len(rows) + 1) if r not in rows), shape or 1)
            labels = [self.states[name][a] for name, a in zip(parents, place)]
            raise self.error(f"the table of {child} has no row ({', '.join(labels)}), and no default")
        table = np.full((math.prod(shape), k), default or 0.0)
        if rows:
            table[list(rows)] = list(rows.values())
        self.tables[child] = parents, table.reshape(*shape, k)

    def row_number(self, parents: list[str]) -> int:
        number = 0
        for name, state in zip(parents, self.names(")", len(parents), "states of parents")):
            if state not in self.states[name]:
                raise self.error(f"{name} has no state {state!r}")
            number = number * len(self.states[name]) + self.states[name].index(state)
        return number

    def numbers(self, count: int, child: str) -> list[float]:
        numbers = []
        for word in self.until(";"):
            if word != ",":
                try:
                    numbers.append(float(word))
                except ValueError:
                    numbers.append(math.nan)
                if not 0 <= numbers[-1] < math.inf:
                    raise self.error(expected(f"a probability of {child}", word))
        if len(numbers) != count:
            raise self.error(f"expected {count} probabilities of {child}, but found {len(numbers)}")
        return numbers


def read_bif(path: FilePath) -> BayesNet:
    """Read a Bayesian network. Variables and states keep their names, and the order in which they are declared.

    Rows are placed by their labels, in any order. A ``default`` line fills the rest; without one, a missing row is
    an error.

    Examples
    --------
    >>> import mrfteach as mt, pathlib, tempfile
    >>> text = "variable coin { type discrete [2] { heads, tails }; } probability (coin) { table 0.75, 0.25; }"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "coin.bif").write_text(text)
    ...     net = mt.io.read_bif(f"{folder}/coin.bif")
    >>> net.states["coin"], net.tables[0].tolist()
    (('heads', 'tails'), [0.75, 0.25])
    """
    with text_of(path) as text:
        return _Parser(text).network()
