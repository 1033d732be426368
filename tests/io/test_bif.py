import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrfteach as mt
from tests.support import peer, seeds, shared_data

TEXT = """network garden {
}
variable rain {
  type discrete [ 3 ] { très_haut, >=7.5, Asy/Patch };
}
variable hose {
  type discrete [ 2 ] { on, off };
}
variable grass {
  type discrete [ 2 ] { wet, dry };
}
probability ( rain ) {
  table 0.5, 0.3, 0.2;
}
probability ( hose ) {
  table 0.4, 0.6;
}
probability ( grass | hose, rain ) {
  (off, Asy/Patch) 0.1, 0.9;
  default 1.0, 0.0;
  (off, >=7.5) 0.7, 0.3;
}
"""
ROWS = TEXT[TEXT.index("  (off, A") : TEXT.rindex("}")]
GRASS = [[[1, 0]] * 3, [[1, 0], [0.7, 0.3], [0.1, 0.9]]]
AS_TABLE = TEXT.replace(ROWS, "table 1 1 1 1 0.7 0.1  0 0 0 0 0.3 0.9;")


@pytest.fixture
def read(tmp_path):
    def save_and_read(text):
        (tmp_path / "net.bif").write_bytes(text.encode())
        return mt.io.read_bif(tmp_path / "net.bif")

    return save_and_read


@pytest.mark.parametrize("name", ["asia", "cancer", "earthquake", "sachs", "child", "alarm"])
def test_networks_match_pyagrum(name, backend, tmp_path):
    gum, path = peer("pyagrum"), shared_data(f"bif/{name}.bif")
    net, text = mt.io.read_bif(path), path.read_text()
    for odd in sorted({s for states in net.states.values() for s in states if not s.isidentifier()}, key=len)[::-1]:
        text = text.replace(f"{odd},", f"s{odd.encode().hex()},").replace(f"{odd})", f"s{odd.encode().hex()})")
        text = text.replace(f"{odd} }}", f"s{odd.encode().hex()} }}")  # pyAgrum takes only plain names
    (tmp_path / "plain.bif").write_text(text)
    theirs = gum.loadBN(str(tmp_path / "plain.bif"))
    for evidence in {}, {net.names[net.order[-1]]: 1}:
        engine, result = gum.LazyPropagation(theirs), mt.exact.infer(net, evidence=evidence, backend=backend)
        engine.setEvidence(evidence)
        for variable, row, k in zip(net.names, result.marginals, net.cardinalities):
            assert np.allclose(row[:k], engine.posterior(variable).toarray(), atol=1e-6)
    assert np.exp(result.log_z) == pytest.approx(engine.evidenceProbability(), abs=1e-6)


def test_pyagrum_orders_a_table_in_the_same_way_and_its_files_load(tmp_path):
    gum, path = peer("pyagrum"), tmp_path / "net.bif"
    path.write_text(AS_TABLE.replace("très_haut, >=7.5, Asy/Patch", "a, b, c"))
    gum.saveBN(gum.loadBN(str(path)), str(path))
    net = mt.io.read_bif(path)
    assert np.allclose(net.tables[2] if net.parents[2] == (1, 0) else net.tables[2].swapaxes(0, 1), GRASS)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        AS_TABLE,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", " "),
        TEXT.replace(", ", ",").replace("( ", "(").replace(" [ ", "[").replace(" ] ", "]").replace(" | ", "|"),
        TEXT.replace(",", "").replace("|", ""),
        TEXT.replace("rain", '"rain"').replace("off", '"off"'),
        TEXT.replace("variable", "VARIABLE").replace("table", "Table").replace("discrete", "Discrete"),
        "/* a\n { title */" + TEXT.replace("\n", "// a remark; }\n") + "// the end",
        TEXT.replace("{\n", '{\n property url = http://example.org/{a}; property "at = (1; 2)" ;\n'),
    ],
)
def test_a_file_however_it_is_saved(read, text):
    net = read(text)
    assert net.names == ("rain", "hose", "grass") and net.states["rain"] == ("très_haut", ">=7.5", "Asy/Patch")
    assert net.parents == ((), (), (1, 0)) and np.allclose(net.tables[2], GRASS)


def test_names_with_spaces(read):
    net = read(TEXT.replace("off", "turned off").replace("hose", "garden hose"))
    assert net.states["garden hose"] == ("on", "turned off") and np.allclose(net.tables[2], GRASS)


def test_the_locale_does_not_matter(tmp_path):
    (tmp_path / "net.bif").write_bytes(TEXT.encode())
    code = "import sys, mrfteach as mt; print(ascii(mt.io.read_bif(sys.argv[1]).states['rain'][0]))"
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "net.bif"], env=plain, text=True)
    assert printed.strip() == ascii("très_haut")


@given(seeds, st.lists(st.text("aZ9_<>=+-.é[]", min_size=1, max_size=5), min_size=1, max_size=4, unique=True))
def test_rows_are_placed_by_their_labels(read, seed, states):
    rng, k = np.random.default_rng(seed), len(states)
    table = rng.dirichlet(np.ones(k), (k, k))
    rows = [f"({states[a]}, {states[b]}) {', '.join(map(str, table[a, b]))};" for a, b in np.ndindex(k, k)]
    text = "".join(f"variable {name} {{ type discrete [{k}] {{ {', '.join(states)} }}; }}" for name in "xyz")
    text += "".join(f"probability ({name}) {{ table {f'{1 / k} ' * k}; }}" for name in "yz")
    net = read(text + f"probability (x | z, y) {{ {' '.join(rng.permutation(rows))} }}")
    assert net.states["x"] == tuple(states) and net.parents[0] == (2, 1) and np.allclose(net.tables[0], table)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TEXT, "", "line 1: expected 'network'"),
        ("  default 1.0, 0.0;\n", "", r"line 21: the table of grass has no row \(on, très_haut\)"),
        ("  table 0.4, 0.6;\n", "", "line 16: the table of hose has no row"),
        ("(off, >=7.5)", "(off, Asy/Patch)", "line 21: a row of grass is given twice"),
        ("(off, >=7.5)", "(of, >=7.5)", "line 21: hose has no state 'of'"),
        ("(off, >=7.5)", "(off)", "line 21: expected 2 states"),
        ("0.7, 0.3", "0,7, 0,3", "line 21: expected 2 probabilities"),
        ("0.7, 0.3", "0.7, 0.2", "line 21: .* sum to 0.9"),
        ("0.7, 0.3", "nan, 0.3", "line 21: .* found 'nan'"),
        ("0.7, 0.3", "1.3, -0.3", "line 21: .* found '-0.3'"),
        ("0.3;\n}\n", "0.3;\n", "line 21: .* the file ends"),
        ("[ 3 ]", "[ 4 ]", "line 4: expected 4 states of rain"),
        ("on, off", "on, on", "line 7: .* twice"),
        ("variable hose", "variable rain", "line 7: .* declared twice"),
        ("discrete [ 3 ]", "continuous", "line 4: expected 'discrete"),
        ("| hose", "| tap", "line 18: variable 'tap' has not been declared"),
        ("grass | hose,", "grass, hose |", "line 18: .* one variable before"),
        ("( hose )", "( rain )", "line 15: .* second"),
        ("probability ( hose ) {\n  table 0.4, 0.6;\n}", "", "line 20: .* no probability block for hose"),
        ("( hose ) {\n  table", "( hose | grass ) {\n  default", "the arrows form a cycle"),
    ],
)
def test_a_damaged_file_names_the_place(read, old, new, message):
    with pytest.raises(ValueError, match=f"net.bif: {message}"):
        read(TEXT.replace(old, new))


@settings(max_examples=300)
@given(st.integers(0, len(TEXT)), st.integers(0, 30), st.text('{}()[];,|"/* \n0.a', max_size=3))
def test_any_edit_gives_a_network_or_a_value_error(read, place, removed, added):
    try:
        net = read(TEXT[:place] + added + TEXT[place + removed :])
    except ValueError as error:
        assert "net.bif: line " in str(error)
    else:
        assert mt.exact.infer(net).log_z == pytest.approx(0, abs=1e-12)
