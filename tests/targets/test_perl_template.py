"""The template example agrees with the tree, as `verify --run` checks it."""

import shlex
from functools import partial

import pytest

from tests.generators import generate_random_model, generate_table_model, train_random_model
from tests.support import ROOT, find_program, train_uci_model

PERL_EXAMPLE = ROOT / "examples" / "perl"


def assert_perl_agrees(cli, model):
    model.save("m.json")
    template = PERL_EXAMPLE / "Classifier.pm.j2"
    assert cli("emit", "m.json", "--template", template, "-o", "m.pm").code == 0
    command = shlex.join([find_program("perl"), str(PERL_EXAMPLE / "predict.pl"), "./m.pm"])
    result = cli("verify", "m.json", "--run", command)
    assert result.code == 0 and "agrees with the tree" in result.out + result.err, result


@pytest.mark.parametrize(
    "build_model",
    [train_random_model, partial(generate_random_model, extended=True), generate_table_model],
    ids=["trained", "tree", "table"],
)
def test_random_models_agree(cli, build_model):
    for seed in range(12):
        assert_perl_agrees(cli, build_model(seed))


@pytest.mark.parametrize("name", ["soybean", "hypothyroid"])
def test_public_trees_agree(cli, name):
    assert_perl_agrees(cli, train_uci_model(name))
