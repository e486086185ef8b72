import pytest

import tree2code
from tests.targets.c.models import ALL_OUTPUTS


@pytest.mark.parametrize(
    ("function", "statement", "message"),
    [
        ("m_predict", "exit(0);", "truncated"),
        ("m_label", "exit(0);", "truncated"),
        ("m_predict_proba", "static int n; if (++n == 20) exit(0);", "truncated"),
        ("m_predict", 'printf("x");', "prints|extra bytes"),
        ("m_rule_id", 'printf("12345678");', "prints|extra bytes"),
        ("m_label", "static int n; if (!n++) atexit(print_text);", "3 extra bytes"),
    ],
)
def test_truncated_or_extra_output_is_a_failure(directory, weather, function, statement, message):
    tree2code.write(weather, "m.c", verify=False, **ALL_OUTPUTS)
    before, name, after = (directory / "m.c").read_text().partition(f"{function}(")
    includes = "#include <stdio.h>\n#include <stdlib.h>\n"
    helper = 'static void print_text(void) { printf("bye"); }\n'
    edited = includes + helper + before + name + after.replace("{", "{ " + statement, 1)
    (directory / "m.c").write_text(edited)
    report = tree2code.verify(weather, "m.c")
    assert report.failed
    assert any(word in report.failure for word in message.split("|"))
