"""Input above these limits is rejected. docs/tables.md lists them."""

MAX_CLASSES = 10_000
MAX_NODES = 5_000_000
MAX_MODEL_BYTES = 1 << 30
MAX_WEIGHT = 1e100  # sums of weights, and their squares, stay finite

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 1 << 20
MAX_ROW_BYTES = 16 << 20
MAX_JSON_DEPTH = 32
# Sheets, JSON records and sparse ARFF rows omit empty cells, so a small file can span many.
MAX_SPARSE_CELLS = 100_000_000
# An archive may decompress to the larger of these two sizes.
MAX_UNPACKED_BYTES = 512 << 20
MAX_UNPACKED_RATIO = 100
