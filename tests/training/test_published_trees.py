"""Trees and gains that textbooks and Weka's Id3 give."""

import json

import pytest

from tests.support import get_shared_path, get_uci_path
from tree2code.data.training_data import read_training_data
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.options.training import TrainingOptions
from tree2code.training.greedy.gain_report import compute_gain_report
from tree2code.training.trainer import train_tree


def read_dataset(path):
    return read_training_data(path, ReadOptions(), ColumnOptions(all_categorical=True)).dataset


def convert_to_dict(tree, node=0):
    if not tree.get_children(node):
        return str(tree.classes[tree.label[node]])
    feature = tree.features[tree.feature[node]]
    branches = {
        "".join(
            str(feature.categories[code]) for code in tree.category_codes[child]
        ): convert_to_dict(tree, child)
        for child in tree.get_children(node)
    }
    return {feature.name: branches}


@pytest.mark.parametrize(
    "name", ["contact-lenses", "mushroom", "car", "tic-tac-toe", "vote", "soybean"]
)
def test_wekas_tree_is_reproduced(name):
    expected = json.loads(get_shared_path(f"uci/{name}.id3.json").read_bytes())
    assert (
        convert_to_dict(train_tree(read_dataset(get_uci_path(name)), TrainingOptions())) == expected
    )


@pytest.mark.parametrize(
    ("name", "entropy", "gains"),
    [("weather", 0.9403, [0.2467, 0.0292, 0.1518, 0.0481]), ("outing", 1, [0.5, 0, 0.6556])],
)
def test_a_textbooks_tree_and_gains_are_reproduced(name, entropy, gains):
    data = read_dataset(get_shared_path(f"textbook/{name}.csv"))
    tree = train_tree(data, TrainingOptions())
    assert convert_to_dict(tree) == json.loads(
        get_shared_path(f"textbook/{name}.id3.json").read_bytes()
    )
    columns = dict(enumerate(data.columns))
    root = compute_gain_report(tree, columns, data.labels, len(data.classes))[0]
    assert round(root.entropy, 4) == entropy
    assert [round(column.gain, 4) for column in root.gains.values()] == gains
