"""Narrow number types, cross-compilers and a simulated ATmega328P."""

import random
import re
import subprocess

import numpy as np
import pytest

import tree2code
from tests.generators import generate_random_model
from tests.hosts import STRICT_C, run_c_program
from tests.support import find_program, run_program
from tests.targets.c.models import build_shipping_table, train_sensor_model, write_random_models

AVR_FLAGS = ("-mmcu=atmega328p", "-Os", "-std=c99")
AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include "m.h"
static const m_input rows[] PROGMEM = {%s};
static void send_byte(char c) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = c; }
int main(void) {
    UCSR0B = _BV(TXEN0);
    for (int i = 0; i < 150; i++) {
        m_input input;
        memcpy_P(&input, &rows[i], sizeof input);
        send_byte(m_label(m_predict(&input))[0]);
    }
    send_byte('\\n');
    cli();
    sleep_mode();
}
"""


def run_simulator(executable):
    command = [find_program("simavr"), "-m", "atmega328p", "-f", "16000000", executable]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return result.stdout + result.stderr


def test_int16_matches_the_tree_for_every_value(directory):
    rng = random.Random(0)
    values = [-32768, 32767, *rng.sample(range(-32768, 32768), 300)]
    model = tree2code.train({"x": values, "y": rng.choices([1, 2, 3], k=302)})
    tree2code.write(model, "m.h", c_type="int16")
    body = """for (long x = -32768; x < 32768; x++) {
        const int16_t values[] = {(int16_t)x};
        printf("%d", (int)m_predict_array(values));
    }"""
    expected = model.predict({"x": np.arange(-32768, 32768)})
    assert run_c_program(directory, body, "m.h") == "".join(map(str, expected))


def test_float_verifies_on_random_thresholds(directory):
    for seed in range(25):
        model = generate_random_model(seed)
        if (np.nan_to_num(model.tree.threshold) > -3e38).all():
            assert all(tree2code.write(model, f"m{seed}.c", c_type="float", c_batch=True))


@pytest.mark.parametrize(
    ("c_type", "values"),
    [
        ("int16", [1, 40000]),
        ("int16", [1.5, 4]),
        ("int32", [1, None]),
        ("int32", [1, 2**31]),
        ("float", [1700000001, 1700000003]),
        ("float", [1, 1e39]),
        ("uint8", [1, 256]),
        ("uint16", [-1, 5]),
    ],
)
def test_type_that_cannot_hold_the_training_values_is_rejected(c_type, values):
    model = tree2code.train({"x": values, "y": ["a", "b"]})
    with pytest.raises(tree2code.InputError, match=f"c_type='{c_type}' cannot hold .* 'x'"):
        tree2code.emit(model, "c", c_type=c_type)


@pytest.mark.parametrize("c_type", ["int16", "int32", "float"])
def test_atmega328p_matches_the_tree(directory, c_type):
    model = train_sensor_model(is_integer=c_type != "float")
    tree2code.write(model, "m.c", c_type=c_type, c_batch=True)
    thresholds = model.tree.threshold[np.isfinite(model.tree.threshold)]
    rng, dtype = np.random.default_rng(1), np.float32 if c_type == "float" else np.int32
    rows = (rng.choice(thresholds, (150, 3)) + rng.choice([0, 0, 1], (150, 3))).astype(dtype)
    initializers = ", ".join("{" + ", ".join(map(repr, row)) + "}" for row in rows.tolist())
    (directory / "main.c").write_text(AVR_MAIN % initializers)
    compiler = (find_program("avr-gcc"), *AVR_FLAGS)
    run_program(*compiler, *STRICT_C, "-ffunction-sections", "-fdata-sections", "-c", "m.c")
    run_program(*compiler, "-std=gnu99", "main.c", "m.o", "-Wl,--gc-sections", "-o", "a.elf")
    expected = model.predict(dict(zip(model.features, rows.T.astype(float), strict=True)))
    assert re.findall(r"[38]{150}", run_simulator("a.elf")) == ["".join(map(str, expected))]


def test_32_bit_double_is_rejected_if_it_moves_a_threshold(directory):
    tree2code.write(train_sensor_model(is_integer=False), "m.c", verify=False)
    result = subprocess.run([find_program("avr-gcc"), "-std=c99", "-c", "m.c"], capture_output=True)
    assert result.returncode != 0
    assert b"--c-type float" in result.stderr


def test_cross_compilers_give_no_warning(directory, weather):
    sources = write_random_models(weather, ".c", 5)
    cortex = (find_program("arm-none-eabi-gcc"), "-mcpu=cortex-m0", "-mthumb")
    assert run_program(*cortex, "-Os", "-std=c99", *STRICT_C, "-c", *sources) == ""
    assert run_program(find_program("avr-gcc"), *AVR_FLAGS, *STRICT_C, "-c", "m0.c") == ""


def build_test_firmware(model, **options):
    """Return the firmware's symbol table, and the bytes of RAM that its variables use."""
    assert all(tree2code.write(model, "m.c", tests=True, **options))
    run_program(find_program("avr-gcc"), *AVR_FLAGS, *STRICT_C, "test_m.c", "m.c", "-o", "a.elf")
    text, data, bss = map(int, run_program("avr-size", "a.elf").splitlines()[1].split()[:3])
    assert text + data <= 32 * 1024
    return run_program("avr-nm", "a.elf"), data + bss


@pytest.mark.parametrize(
    ("c_type", "style"),
    [
        ("uint8", "misra"),
        pytest.param("uint16", "plain", marks=pytest.mark.long),
        pytest.param("int16", "plain", marks=pytest.mark.long),
        pytest.param("int32", "misra", marks=pytest.mark.long),
        ("float", "plain"),
    ],
)
def test_generated_tests_pass_on_an_atmega328p_at_200_leaves(directory, c_type, style):
    rng = np.random.default_rng(0)
    table = {f"sensor{index}": rng.integers(0, 256, 3000) for index in range(24)}
    table["mode"] = rng.choice(["idle", "run", "sleep"], 3000)
    model = tree2code.train(table | {"state": rng.choice(["a", "b", "c"], 3000)}, max_leaves=200)
    assert model.tree.leaf_count >= 199
    symbols, ram_bytes = build_test_firmware(model, c_type=c_type, c_style=style, c_batch=True)
    assert ram_bytes < 256
    assert bool(re.search(r"__\w+sf\w*", symbols)) == (c_type == "float")
    assert re.search(r"(?<!\d)(\d{3,}) of \1 cases agree", run_simulator("a.elf"))


def test_parsers_and_reasons_stay_in_flash(directory):
    (directory / "t.csv").write_text(
        "town,price,tier,y\n"
        + "".join(
            f'town number {i % 30},"${i + 1},000.00",{i % 3},{i % 30 % 4}\n' for i in range(60)
        )
    )
    model = tree2code.train(
        "t.csv", features=["town", "price", "tier"], categorical=["town", "tier"]
    )
    symbols, ram_bytes = build_test_firmware(model, c_type="uint16", reasons=True, rule_id=True)
    assert ram_bytes < 300
    assert not re.search(r"__\w+sf\w*|strtod", symbols)
    assert re.search(r"(?<!\d)(\d+) of \1 cases agree", run_simulator("a.elf"))
    calls = (
        'm_parse_town("town number 7") == M_TOWN_TOWN_NUMBER_7 && m_parse_price("$59,000") == 59000'
    )
    main = AVR_MAIN.replace("m_label(m_predict(&input))[0]", f"{calls} ? 'Y' : 'N'")
    (directory / "main.c").write_text(main.replace("150", "2") % "{0, 0, 0}, {0, 0, 0}")
    run_program("avr-gcc", *AVR_FLAGS, "-std=gnu99", "main.c", "m.c", "-o", "b.elf")
    assert "YY" in run_simulator("b.elf")


def test_decision_table_passes_on_an_atmega328p(directory):
    build_test_firmware(build_shipping_table(), c_type="float", reasons=True, c_batch=True)
    assert re.search(r"(?<!\d)(\d+) of \1 cases agree", run_simulator("a.elf"))


def test_integer_types_compile_without_floating_point(directory):
    table = {"size": [1, 50, 90, 20], "mode": ["a", "b", "a", "b"], "y": ["p", "q", "q", "r"]}
    code = tree2code.emit(tree2code.train(table), "c", c_type="int16", c_batch=True)
    assert "_nodes_" in code
    assert not re.search(r"double|float|math\.h|NAN", code)
