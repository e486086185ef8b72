"""Arrow and the tokenizer read ARFF alike."""

import random

import pytest

from tests.data.samples import corrupt_bytes, decode_dataset, read_table
from tree2code.data.readers import arff
from tree2code.errors import InputError

HEADER = b"@relation r\n@attribute n real\n@attribute c string\n@attribute y {p,q}\n@data\n"
BODY = b"1.5,u,p\n?, 'a b', q\n-2e3,'it\\'s',p\n4,?,q\r\n 7 ,\"v\",p\n" * 4


def get_outcome(path):
    try:
        return decode_dataset(read_table(path))
    except InputError as error:
        return str(error)


def test_arrow_and_tokenizer_agree(save, monkeypatch):
    monkeypatch.setattr(arff, "BLOCK_BYTES", 100)
    attributes = [arff._Attribute(name, name == "n", "0") for name in "ncy"]
    assert arff._parse_with_arrow(BODY, attributes, 20)[1][:3].to_pylist() == ["u", "a b", "it's"]
    rng = random.Random(0)
    for _ in range(200):
        path = save(HEADER + corrupt_bytes(BODY, rng), "t.arff")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(arff, "_parse_with_arrow", lambda *_: {})
            expected = get_outcome(path)
        assert get_outcome(path) == expected, path.read_bytes()
