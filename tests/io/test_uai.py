import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrfteach as mt
from tests.exact.test_elimination import random_factors
from tests.support import random_graph, random_grid, seeds, shared_data

TEXT = "MARKOV\n3\n2 3 2\n3\n2 1 0\n1 2\n1 2\n\n6\n1 2\n3 4\n5 6\n\n2\n0.5 1e0\n2\n4 0\n"
BAYES = "BAYES\n2\n2 2\n2\n2 1 0\n1 1\n4\n0.75 0.25 0 1\n2\n0.8 0.2\n"
PUBLISHED = ["DBN_11", "Grids_11", "Grids_12", "Grids_13", "Grids_15", "ObjectDetection_11", "ObjectDetection_28"]
PUBLISHED += [f"Segmentation_{number}" for number in (11, 12, 13)]
FORMS = {
    "merlin_ChestClinic": (mt.BayesNet, 8, 1),
    "merlin_cancer": (mt.BayesNet, 5, 1),
    "merlin_paskin": (mt.FactorGraph, 6, 0),
    "merlin_pedigree1": (mt.FactorGraph, 334, 10),
    "pygms_BN_0": (mt.FactorGraph, 100, 26),
    "pgmpy_grid4x4": (mt.MRF, 16, None),
    "toulbar2_network": (mt.FactorGraph, 120, 0),
    "junctiontrees_asia": (mt.MRF, 8, 2),
    "junctiontrees_Promedus_34": (mt.FactorGraph, 415, 3),
    "uai2014_relational_3": (mt.FactorGraph, 1000, 7),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "model.uai").write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "model.uai"

    return save


def published_marginals(path, shape):
    numbers, marginals = iter(path.read_text().split()[2:]), np.zeros(shape)
    for row in marginals:
        for a in range(int(next(numbers))):
            row[a] = next(numbers)
    return marginals


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_answers(name):
    result = mt.exact.infer(mt.io.read_uai(shared_data(f"uai/{name}.uai")))
    assert f"{result.log_z / np.log(10):.6g}" == shared_data(f"uai/{name}.uai.PR").read_text().split()[1]
    wanted = published_marginals(shared_data(f"uai/{name}.uai.MAR"), result.marginals.shape)
    assert np.abs(result.marginals - wanted).max() < 1e-6


@pytest.mark.filterwarnings("ignore:.*counts 0 observations")
@pytest.mark.parametrize("name", FORMS)
def test_files_of_other_programs(name):
    path, (kind, nodes, observed) = shared_data(f"uai/forms/{name}.uai"), FORMS[name]
    model, evidence = mt.io.read_uai(path), {} if observed is None else mt.io.read_evidence(f"{path}.evid")
    assert (type(model), model.n_nodes, len(evidence)) == (kind, nodes, observed or 0)
    marginals = mt.exact.infer(model, evidence=evidence).marginals
    assert np.allclose(marginals.sum(axis=1), 1)
    if path.with_suffix(".uai.MAR").exists():
        assert np.abs(marginals - published_marginals(path.with_suffix(".uai.MAR"), marginals.shape)).max() < 1e-6


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r").lower(),
        TEXT.replace("\n", "\t").strip(),
        "# a title\n" + TEXT.replace("\n", " # a remark\n"),
    ],
)
def test_a_file_however_it_is_saved(saved, backend, text):
    result = mt.exact.infer(mt.io.read_uai(saved(text)), backend=backend)
    assert np.allclose(result.marginals, [[9 / 21, 12 / 21, 0], [3 / 21, 7 / 21, 11 / 21], [1, 0, 0]])
    assert result.log_z == pytest.approx(np.log(42))


def test_bayes_is_a_network_only_if_normalized(saved):
    net = mt.io.read_uai(saved(BAYES))
    assert net.parents == ((1,), ()) and np.allclose(net.tables[0], [[0.75, 0.25], [0, 1]])
    assert type(mt.io.read_uai(saved(BAYES.replace("0.8", "0.7")))) is mt.FactorGraph


@given(seeds, st.sampled_from([1, 1e-12, 500, 1e12]))
def test_what_is_written_reads_back(saved, seed, scale):
    grid = random_grid(seed, periodic=True)
    grid = grid.replace(unary=scale * grid.unary)
    for model in grid, random_graph(seed, per_edge=True), random_factors(seed, 4), mt.io.read_uai(saved(BAYES)):
        mt.io.write_uai(model, path := saved(""))
        copy, law = mt.io.read_uai(path), mt.exact.distribution(model)
        assert isinstance(copy, mt.BayesNet) == isinstance(model, mt.BayesNet)
        assert np.allclose(copy.energy(law.states.reshape(-1, model.n_nodes)), law.energies, rtol=1e-12, atol=1e-12)


def test_a_failed_write_keeps_the_old_file(saved):
    path = saved(TEXT)
    with pytest.raises(ValueError, match="cannot be written"):
        mt.io.write_uai(mt.chain([[0, 1e20]], mt.potts(2)), path)
    assert path.read_text() == TEXT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected MARKOV or BAYES, but the file ends"),
        (TEXT.replace("2 3 2", "2 0 2"), "line 3: expected the cardinality of variable 1"),
        (TEXT.replace("2 1 0", "2 1 3"), "line 5: expected a variable of factor 0"),
        (TEXT.replace("2 1 0", "2 1 1"), "line 5: factor 0 lists a variable twice"),
        (TEXT.replace("\n6\n", "\n5\n"), "line 9: expected the number of entries of factor 0"),
        *[(TEXT.replace("3 4", f"3 {bad}"), "line 11: .* factor 0") for bad in ("-4", "nan", "inf", "0,4", "x")],
        (TEXT[:-3], "line 17: .* factor 2 .* the file ends"),
        (TEXT + "7", "line 18: expected the end"),
        (TEXT.replace("4 0", "0 0"), r"unary\[2\] forbids every label"),
        ("MARKOV 1 99999999999 0", "cardinality"),
        ("MARKOV 3 9999 9999 9999 1 3 0 1 2 999700029999 1", "the file ends"),
        (BAYES.replace("1 1\n", "1 0\n"), "factor 1 is a second table for variable 0"),
        (TEXT.encode("utf-16"), "line 1: this is not UTF-8"),
    ],
)
def test_a_damaged_file_names_the_place(saved, text, message):
    with pytest.raises(ValueError, match=f"model.uai: .*{message}"):
        mt.io.read_uai(saved(text))


@settings(max_examples=150)
@given(st.sampled_from([TEXT, BAYES]), st.integers(0, 70), st.integers(0, 5), st.text("0129 .-e\n#²٣x", max_size=4))
def test_any_edit_gives_a_model_or_a_value_error(saved, text, place, removed, added):
    path = saved(text[:place] + added + text[place + removed :])
    try:
        model = mt.io.read_uai(path)
    except ValueError as error:
        assert str(error).startswith(str(path))
    else:
        assert not np.isnan(model.energy(np.zeros(model.n_nodes)))


@pytest.mark.parametrize(
    ("text", "evidence"),
    [("0", {}), ("1\n0", {}), ("1 1 0", {1: 0}), ("1\n1 1 0", {1: 0}), ("2 3 1 0 2\r\n", {3: 1, 0: 2})],
)
def test_both_layouts_of_evidence(saved, text, evidence):
    assert mt.io.read_evidence(saved(text)) == evidence
    mt.io.write_evidence(evidence, path := saved(""))
    assert mt.io.read_evidence(path) == evidence


def test_odd_evidence(saved):
    several = "2\n1 4 0\n1 4 1"
    assert mt.io.read_evidence(saved(several), sample=1) == {4: 1}
    with pytest.warns(UserWarning, match="ignored"):
        assert mt.io.read_evidence(saved("0\n2 0")) == {}
    for text, message in (several, "sample="), ("", "ends"), ("2 3 1 0", "line 1"), ("2 3 1 3 0", "both 1 and 0"):
        with pytest.raises(ValueError, match=message):
            mt.io.read_evidence(saved(text))
