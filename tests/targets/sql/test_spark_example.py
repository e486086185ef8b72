import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import tree2code
from tests.support import ROOT
from tests.targets.sql.hosts import import_or_skip


@pytest.mark.long
def test_example_scores_a_partitioned_parquet_table(weather, directory):
    import_or_skip("pyspark")
    tree2code.write(weather, "play.sql", dialect="spark", verify=False)
    script = ROOT / "examples" / "spark" / "score.py"
    subprocess.run([sys.executable, script, "play.sql", "days", "scored", "--demo"], check=True)
    assert len(list((directory / "scored").glob("month=*"))) == 2
    scored = pq.read_table(directory / "scored")
    assert len(scored) == 40
    assert scored["prediction"].to_pylist() == weather.predict(scored)
