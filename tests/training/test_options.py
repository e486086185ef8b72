import json
import math

import numpy as np
import pytest

from tree2code.errors import InputError
from tree2code.formatting import format_options, use_flag_names
from tree2code.options.training import TrainingOptions


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"criterion": "log"}, "criterion must be entropy, gain-ratio or gini, not 'log'"),
        ({"splits": None}, "splits must be binary or multiway"),
        ({"max_depth": -1}, "max_depth must be an integer >= 0"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"min_leaf": 0}, "min_leaf"),
        ({"max_leaves": True}, "max_leaves"),
        ({"prune": True}, "prune must be cost or error"),
        ({"prune_strength": 1}, "prune_strength needs prune="),
        ({"prune": "cost", "prune_strength": math.nan}, "prune_strength must be a finite number"),
        ({"prune": "cost", "prune_strength": -1}, "prune_strength must be a finite number"),
        ({"prune": "cost", "prune_strength": 10**400}, "prune_strength must be a finite number"),
        ({"search": "lookahead"}, "needs tune=True, or max_leaves"),
        ({"cost": "yes"}, "cost must be LABEL=N"),
        ({"cost": {"yes": 0}}, "cost must be LABEL=N"),
        ({"cost": ["yes=1", "yes=2"]}, "cost gives a label two costs"),
        ({"cost": "yes=2", "metric": "f1"}, "metric='f1' cannot be combined with cost"),
        ({"balanced": True, "metric": "f1"}, "cannot be combined with balanced"),
        ({"monotonic": "income:approve"}, "monotonic must be FEATURE:.LABEL"),
        ({"root": "x", "max_leaves": 1}, "root='x' cannot be combined with max_leaves=1"),
        ({"tune": "no"}, "tune must be True or False"),
    ],
)
def test_invalid_option_is_rejected_by_name(values, message):
    with pytest.raises(InputError, match=message):
        TrainingOptions(**values)


def test_only_non_default_options_are_stored():
    options = TrainingOptions(
        max_depth=np.int64(0), prune="cost", prune_strength=1, balanced=np.True_
    )
    with use_flag_names():
        flags = format_options(options.get_non_defaults())
    assert flags == "--max-depth 0 --prune cost --prune-strength 1 --balanced"
    assert (
        TrainingOptions.from_values(
            json.loads(json.dumps(options.get_non_defaults())) | {"weight": "w"}
        )
        == options
    )
    assert TrainingOptions().get_non_defaults() == {}
