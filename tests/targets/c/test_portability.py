"""Generated C under real compilers, sanitizers and floating-point modes."""

import subprocess

import pytest

import tree2code
from tests.hosts import STRICT_C, run_c_program
from tests.support import find_program, run_program
from tests.targets.c.models import ALL_OUTPUTS, train_sensor_model, write_random_models

LANGUAGE_FLAGS = {"c99": ("-std=c99",), "gnu": (), "c++11": ("-xc++", "-std=c++11")}


@pytest.mark.parametrize("language", LANGUAGE_FLAGS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_headers_compile_together_without_warnings(directory, weather, compiler, language):
    headers = write_random_models(weather, ".h")
    flags = (*LANGUAGE_FLAGS[language], *STRICT_C, "-O2")
    assert run_c_program(directory, "", *headers, compiler=compiler, flags=flags) == ""


@pytest.mark.parametrize("language", ["c99", "c++11"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_source_files_link_together_without_warnings(directory, weather, compiler, language):
    (directory / "main.c").write_text(
        '#include "m0.h"\n#include "m1.h"\nint main(void) { return 0; }\n'
    )
    sources = write_random_models(weather, ".c", 8)
    flags = (*LANGUAGE_FLAGS[language], *STRICT_C, "-O1")
    assert run_program(find_program(compiler), *flags, "main.c", *sources, "-o", "all") == ""


@pytest.mark.parametrize("language", ["c99", "c++11"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_sanitizers_accept_out_of_range_values(directory, weather, compiler, language):
    tree2code.write(weather, "play.h", verify=False, **ALL_OUTPUTS)
    (directory / "t.csv").write_text(
        "plan,late,tier,y\n gold, yes,1,a\n basic, no,2,b\n gold, no,2,a\n"
    )
    padded = tree2code.train(directory / "t.csv", categorical="tier")
    tree2code.write(padded, "pad.h", verify=False, **ALL_OUTPUTS)
    body = """
    static const int values[] = {-2147483647 - 1, -3, 99, 2147483647};
    static const char *const texts[] = {
        NULL, "", " ", "   ", "1e999", "-9e18", "nan", "yesyesyes", "\\377"};
    for (size_t i = 0; i < 4; i++) {
        play_input input = {values[i], values[i], values[i], values[i]};
        play_class batch_label;
        double probabilities[PLAY_N_CLASSES];
        play_predict_many(&input, 1, &batch_label);
        play_predict_proba(&input, probabilities);
        printf("%d%d%d%s ", play_predict(&input), batch_label, (int)play_rule_id(&input),
               play_label(values[i]));
    }
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        pad_input input = {
            pad_parse_plan(texts[i]), pad_parse_late(texts[i]), pad_parse_tier(texts[i])};
        printf("%s", pad_label(pad_predict(&input)));
    }"""
    sanitizers = "-fsanitize=address,undefined,float-cast-overflow"
    flags = (*LANGUAGE_FLAGS[language], "-g", sanitizers, "-fno-sanitize-recover=all")
    compiler = {"gcc": "g++", "clang": "clang++"}[compiler] if language == "c++11" else compiler
    stdout = run_c_program(directory, body, "play.h", "pad.h", compiler=compiler, flags=flags)
    assert stdout == "110 " * 4 + "a" * 9


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_fast_math_is_rejected_or_correct(directory, weather, compiler):
    tree2code.write(train_sensor_model(is_integer=False), "reals.c", verify=False)
    command = [find_program(compiler), "-ffast-math", "-c", "reals.c"]
    result = subprocess.run(command, capture_output=True)
    assert result.returncode != 0
    assert b"-fno-finite-math-only" in result.stderr
    for model, c_type in ((weather, "double"), (train_sensor_model(), "int16")):
        tree2code.write(model, "m.c", verify=False, tests=True, c_type=c_type, c_batch=True)
        run_program(find_program(compiler), "-O3", "-ffast-math", "test_m.c", "m.c", "-o", "test")
        assert "agree" in run_program(directory / "test")


@pytest.mark.parametrize("c_type", ["double", "float"])
def test_x87_compares_every_threshold_exactly(directory, c_type):
    if "x86_64" not in run_program(find_program("gcc"), "-dumpmachine"):
        pytest.skip("needs an x86 compiler")
    model = train_sensor_model(is_integer=False)
    tree2code.write(model, "m.c", tests=True, c_type=c_type, c_batch=True)
    run_program("gcc", "-std=c99", "-O1", "-mfpmath=387", "test_m.c", "m.c", "-o", "test")
    assert "agree" in run_program(directory / "test")
