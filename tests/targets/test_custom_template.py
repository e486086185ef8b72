"""Users' own templates."""

import pytest

import tree2code
from tests.generators import TEXTS


def render_text(directory, model, text):
    (directory / "t.j2").write_text(text)
    return tree2code.emit(model, template="t.j2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n{{ target.__class__.__mro__ }}", "line 2: .*unsafe"),
        ("{{ steps.pop() }}", "line 1: .*unsafe"),
        ("{% include 'secret.txt' %}", "line 1: no loader"),
        ("\n\n{{ feature }}", "line 3: 'feature' is undefined"),
        ("\n{% if %}", "line 2"),
        ("{{ 1 / 0 }}", "line 1: division by zero"),
    ],
)
def test_an_error_in_a_template_names_its_line(directory, weather, text, cause):
    (directory / "secret.txt").write_text("secret")
    with pytest.raises(tree2code.InputError, match=f"t.j2, {cause}"):
        render_text(directory, weather, text)


def test_filters_keep_text_as_text(directory):
    model = tree2code.train(
        {"x": list(TEXTS), "y": ["a", "b"] * (len(TEXTS) // 2) + ["a"] * (len(TEXTS) % 2)},
        features="x",
    )
    texts = list(model.tree.features[0].categories)
    loop = "{%% for text in features[0].categories %%}%s{%% endfor %%}"
    assert eval(render_text(directory, model, loop % "{{ text | python }},")) == tuple(texts)
    comments = render_text(directory, model, loop % "{{ text | comment }}\n").splitlines()
    assert len(comments) == len(texts)
    assert not any(end in line for line in comments for end in ("*/", "-->", "</", "\\", "??/"))
    assert "</" not in render_text(directory, model, "{{ features[0].categories | json }}")
