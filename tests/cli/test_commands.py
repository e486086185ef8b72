import json
import re
import sys

import pytest

import tree2code
from tests.hosts import assert_all_predict, assert_verifies
from tests.support import WEATHER, get_uci_path, read_directory, run_program

ALL_OUTPUTS = ("-o", "play.json", "-o", "play.py", "-o", "play.c", "-o", "play.sql")


@pytest.fixture
def play(cli, directory):
    assert cli("train", WEATHER, *ALL_OUTPUTS, "--no-verify").code == 0
    return directory


def test_train_writes_and_verifies_every_output(cli, directory):
    code, out, err = cli("train", WEATHER, *ALL_OUTPUTS)
    assert (code, out, err.count("agrees with the tree")) == (0, "", 3)
    assert "5 leaves, depth 2; training accuracy 100%" in err
    assert sorted(p.suffix for p in directory.iterdir()) == [".c", ".h", ".json", ".py", ".sql"]


def test_results_go_to_stdout_and_nothing_else_does(cli, weather):
    assert cli("train", WEATHER).out == weather.show()
    for language in ("python", "c", "sql", "json"):
        assert cli("train", WEATHER, "-o", "-", "--lang", language).out == tree2code.emit(
            weather, language
        )


def test_help_has_examples_and_version_works(cli):
    assert cli("--version").out == f"tree2code {tree2code.__version__}\n"
    for command in ("train", "emit", "verify", "predict", "evaluate", "show", "diff", "cases"):
        assert f"tree2code {command} " in cli(command, "--help").out.split("Example")[1]
    assert "<bool>" not in cli("-h").out + cli("train", "-h").out
    assert "executes" in cli("verify", "--help").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train absent.csv -o play.py", "absent.csv"),
        ("train good.csv -t colour -o play.py", "'colour'"),
        ("train ragged.csv -o play.py", "line 3"),
        ("train empty.csv -o play.py", "empty"),
        ("train good.csv -o play.py -o play.cobol", "'.cobol'"),
        ("train good.csv -o nowhere/play.py", "no directory"),
        ("train good.csv -o -", "--lang"),
        ("train good.csv -o play.py --max-depth -1", "--max-depth"),
        ("train good.csv -o play.py -o play.sql --dialect oracle", "--dialect"),
        ("train good.csv -o play.py -o play.c --c-type int16", "--c-type"),
        ("train good.csv -o play.py --rename x", "OLD=NEW"),
        ("train good.csv -o play.py -o test_play.py --tests", "twice"),
        ("train numbered.csv -o play.py --unseen review", "must be an integer"),
        ("train rows.json -o rows.json --force", "is an input"),
        ("train good.csv -o rows.json", "--force"),
        ("emit damaged.json -o play.py", "damaged"),
        ("emit good.csv -o play.py", "not a model"),
        ("emit play.json", "-o"),
        ("emit play.json -o play.json", "is an input"),
        ("verify play.json absent.py", "absent.py"),
        ("verify play.json mine.py", "no `tree2code: model="),
        ("predict play.json good.csv -o out.csv", "outlook"),
        ("predict play.json good.csv -o good.csv", "is an input"),
        ("predict play.json good.csv -o out.xlsx", ".parquet"),
        ("show play.json --format gains", "--data"),
        ("show play.json --format dict -o play.json", "is an input"),
        ("cases play.json -o cases.xml", "csv or json"),
    ],
)
def test_bad_input_exits_2_names_the_cause_and_changes_no_file(cli, play, arguments, cause):
    files = {
        "good.csv": "x,y\n1.5,a\n2.5,b\n",
        "numbered.csv": "x,y\np,1\nq,2\n",
        "ragged.csv": "x,y\n1,a\n2,b,c\n3,a\n4,b\n",
        "empty.csv": "",
        "rows.json": '[{"x": 1, "y": "a"}, {"x": 2, "y": "b"}]',
        "mine.py": "def predict(row): ...\n",
        "damaged.json": (play / "play.json").read_text()[:-40],
    }
    for name, text in files.items():
        (play / name).write_text(text)
    before = read_directory(play)
    code, out, err = cli(*arguments.split())
    message = err.splitlines()[-1]
    assert (code, out, read_directory(play)) == (2, "", before)
    assert message.startswith("error: ")
    assert cause in message
    assert len(message) < 300


def test_a_replaced_file_keeps_its_link_and_mode(cli, play):
    (play / "play.py").chmod(0o755)
    (play / "link.py").symlink_to("play.py")
    assert cli("emit", "play.json", "-o", "link.py", "--rule-id").code == 0
    assert (play / "link.py").is_symlink()
    assert "def rule_id" in (play / "play.py").read_text()
    assert (play / "play.py").stat().st_mode & 0o777 == 0o755


def test_control_characters_never_reach_the_terminal(cli, directory):
    rows = [{"x\x1b[2J": f"\x1b]0;{n % 2}\x07", "y\x9b": f"\x1b[3{n % 2}m"} for n in range(4)]
    (directory / "t.json").write_text(json.dumps(rows))
    for arguments in (
        "train t.json -o m.json -o m.py",
        "train t.json",
        "evaluate m.json t.json",
        "train t.json -t z",
    ):
        _, out, err = cli(*arguments.split())
        assert (out + err).replace("\n", "").isprintable()


def test_check_uses_the_options_in_each_header_and_ignores_crlf(cli, play, monkeypatch):
    options = ("--dialect", "postgres", "--rename", "wind=a: b%", "--name", "p", "--tests")
    cli("emit", "play.json", *ALL_OUTPUTS[2:], *options, "--no-verify")
    for path in play.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    before = read_directory(play)
    monkeypatch.setenv("CC", "false")
    assert cli("emit", "play.json", *ALL_OUTPUTS[2:], "--check").code == 0
    assert cli("emit", "play.json", "-o", "play.h", "--check").code == 0
    assert cli("emit", "play.json", "-o", "play.sql", "--dialect", "mysql", "--check").code == 1
    assert read_directory(play) == before


@pytest.mark.parametrize("name", ["play.py", "play.c", "play.h", "play.sql"])
def test_check_finds_an_edited_and_a_missing_file(cli, play, name):
    with (play / name).open("a") as file:
        file.write("\n")
    code, out, _ = cli("emit", "play.json", *ALL_OUTPUTS[2:], "--check")
    assert (code, out.split(":")[0]) == (1, name)
    (play / name).unlink()
    assert cli("emit", "play.json", *ALL_OUTPUTS[2:], "--check")[:2] == (1, f"{name}: missing\n")


def test_check_finds_code_of_an_older_model(cli, play):
    cli("train", WEATHER, "--max-depth", "1", "-o", "play.json")
    code, out, _ = cli("emit", "play.json", "-o", "play.py", "--check")
    assert (code, "stale" in out) == (1, True)


def read_constants(directory):
    return dict(re.findall(r"(M_\w+) = (-?\d+)", (directory / "m.h").read_text()))


def test_like_keeps_options_features_types_and_c_values(cli, directory):
    (directory / "old.csv").write_text("fuel,code,note,y\ngas,1,p,low\nwood,2,q,mid\ngas,2,q,low\n")
    new = "y,code,extra,fuel,note\nhigh,1,a,coal,p\nlow,3,b,gas,p\nlow,1,a,gas,q\nhigh,1,b,coal,q\n"
    (directory / "new.csv").write_text(new)
    options = ("--categorical", "code", "--ignore", "note", "--max-depth", "3", "--unseen", "ask")
    cli("train", "old.csv", *options, "-o", "m.json", "-o", "m.h")
    before = read_constants(directory)
    code, _, err = cli("train", "new.csv", "--like", "m.json", "-o", "m.json", "-o", "m.h")
    model = tree2code.load("m.json")
    assert code == 0
    retired_value, after = before.pop("M_FUEL_WOOD"), read_constants(directory)
    assert before.items() < after.items()
    assert retired_value not in [value for name, value in after.items() if "FUEL" in name]
    assert (model.features, model.classes) == (("fuel", "code"), ("low", "mid", "ask", "high"))
    assert [f.categories for f in model.tree.features] == [("gas", "coal"), (1, 3)]
    assert model.tree.options == {"max_depth": 3}
    assert "interface of m.json changed" in err
    rows = [{"fuel": fuel} for fuel in ("coal", "gas", "wood")]
    assert_all_predict(model, rows, ["high", "low", "ask"], directory)


@pytest.mark.parametrize("options", [(), ("--tune",), ("--prune", "cost", "--balanced")])
def test_like_on_the_same_table_changes_nothing(cli, directory, options):
    cli("train", get_uci_path("vote"), *options, "-o", "old.json")
    assert (
        "interface"
        not in cli("train", get_uci_path("vote"), "--like", "old.json", "-o", "new.json").err
    )
    assert (directory / "old.json").read_bytes() == (directory / "new.json").read_bytes()
    assert cli("diff", "old.json", "new.json").code == 0


def test_diff_exits_1_and_counts_real_rows(cli, play):
    cli("train", WEATHER, "--max-depth", "1", "-o", "short.json")
    code, out, _ = cli("diff", "play.json", "short.json", "--data", WEATHER)
    assert code == 1
    assert "4 of 14" in out


@pytest.mark.parametrize(
    ("labels", "unseen", "typed"), [("ab", "review", "review"), ([1, 2], "-1", -1)]
)
def test_unseen_label_has_the_labels_type(directory, labels, unseen, typed):
    model = tree2code.train({"x": ["p", "q"], "y": list(labels)}, unseen=unseen)
    assert_all_predict(
        model, [{"x": "p"}, {"x": "z"}, {"x": None}], [labels[0], typed, typed], directory
    )
    assert_verifies(model, directory, probabilities=True, rule_id=True)


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "gain-ratio", "prune": "error"},
        {"criterion": "gini", "splits": "binary", "prune": "cost"},
        {"splits": "binary", "max_leaves": 30, "balanced": True},
        {"weight": "num_dependents", "min_leaf": 5},
        {"tune": True},
    ],
)
def test_every_kind_of_tree_verifies(directory, options):
    assert_verifies(
        tree2code.train(get_uci_path("credit-g"), **options), directory, probabilities=True
    )


def test_tuning_prints_options_that_reproduce_it_and_held_out_accuracy(cli):
    assert "--tune" in cli("train", get_uci_path("credit-g")).err
    _, out, err = cli("train", get_uci_path("credit-g"), "--tune", "--cv", "3")
    assert re.search(r"held-out accuracy \d\d\.\d% over 3 folds; .* baseline is 70%", err)
    assert (
        cli("train", get_uci_path("credit-g"), *re.search("tuning chose: (.*)", err)[1].split()).out
        == out
    )


def test_tuning_keeps_an_option_that_is_given_at_its_default():
    assert tree2code.train(get_uci_path("car"), tune=True).tree.options["splits"] == "binary"
    assert (
        "splits"
        not in tree2code.train(get_uci_path("car"), tune=True, splits="multiway").tree.options
    )


def test_an_option_finds_its_column_in_any_letter_case(cli, weather):
    assert cli("train", WEATHER, "-t", "PLAY", "--ignore", "Temperature").out == weather.show()


def test_predict_adds_a_column_and_explains(cli, play):
    (play / "days.csv").write_text(
        "wind,id,outlook,humidity\nwindy,007,rain,high\ncalm,8,fog,high\n"
    )
    code, out, err = cli("predict", "play.json", "days.csv")
    assert code == 0
    assert (
        out == "wind,id,outlook,humidity,prediction\nwindy,007,rain,high,no\ncalm,8,fog,high,yes\n"
    )
    assert "1 value of 'outlook' unseen" in err
    first = cli("predict", "play.json", "days.csv", "--explain").out.splitlines()[1]
    assert re.search("outlook .* rain and wind .* windy", first)


def test_evaluate_as_text_and_json(cli, play):
    cli("train", WEATHER, "--max-depth", "1", "-o", "short.json")
    scores = json.loads(cli("evaluate", "short.json", WEATHER, "--json").out)
    assert (scores["accuracy"], scores["confusion"]) == (10 / 14, [[3, 2], [2, 7]])
    out = cli("evaluate", "short.json", WEATHER).out
    assert "Accuracy 71.4% on 14 rows; the majority-class baseline is 64.3%" in out
    assert re.search(r"no +3 +2\nyes +2 +7", out)
    assert re.search(r"no +60% +60% +5", out)


def test_a_c_header_resolves_to_both_files(cli, play):
    before = read_directory(play)
    assert "play.c, play.h: agrees" in cli("emit", "play.json", "-o", "play.h").err
    assert read_directory(play) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cases", "play.json", "-o", "other.json"], "other.json is a model"),
        (["show", "play.json", "--format", "dict", "-o", "other.json"], "other.json is a model"),
        (["show", "play.json", "-o", "play.png"], ".svg or .html"),
        (["show", "play.json", "-o", "play.py"], "tree2code emit"),
        (["emit", "play.json", "-o", "new.sql", "--db", "garbage"], "sqlite:///FILE"),
        (["emit", "play.json", "-o", "new.sql", "--db", "sqlite:///absent.db"], "no file"),
    ],
)
def test_an_invalid_destination_or_database_changes_no_file(cli, play, weather, arguments, cause):
    weather.save("other.json")
    before = read_directory(play)
    code, _, err = cli(*arguments)
    assert code == 2 and cause in err
    assert read_directory(play) == before


def test_the_api_takes_a_models_path(play, weather):
    assert tree2code.emit("play.json", "sql") == tree2code.emit(weather, "sql")
    assert tree2code.verify("play.json", "play.py").ok
    assert tree2code.diff("play.json", weather).equal


@pytest.mark.parametrize(
    ("arguments", "module_name"),
    [(["train", "--help"], "numpy"), (["show", "play.json"], "tree2code.verification")],
)
def test_a_command_imports_only_what_it_uses(play, arguments, module_name):
    script = (
        "import sys, tree2code.cli; "
        f"assert tree2code.cli.run_cli({arguments}) == 0 and {module_name!r} not in sys.modules"
    )
    assert run_program(sys.executable, "-c", script)
