"""Print the seconds that YDF takes to train one tree. It runs in YDF's own environment.

Usage: ydf_script.py DATA.parquet THREAD_COUNT [MAX_DEPTH]
"""

import logging
import sys
import time

import numpy as np
import pandas as pd
import ydf

logging.getLogger("absl").setLevel(logging.ERROR)  # it warns at every use of a prebuilt dataset
table = pd.read_parquet(sys.argv[1])
learner = ydf.CartLearner(
    label="label",
    max_depth=int(sys.argv[3]) + 1 if len(sys.argv) > 3 else -1,  # YDF counts the leaves as a level
    min_examples=1,
    validation_ratio=0.0,
    num_threads=int(sys.argv[2]),
)
numbers = table.select_dtypes("number")
columns = {name: np.array(table[name], np.float32 if name in numbers else "S") for name in table}
dataset = ydf.create_vertical_dataset(columns, label="label", min_vocab_frequency=1)
start = time.perf_counter()
learner.train(dataset, verbose=0)
print(time.perf_counter() - start)
