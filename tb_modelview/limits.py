"""Input past these limits is refused. docs/limits.md explains each."""

from tb_modelview.errors import Refused

PROTO_BYTES = 2**31 - 1  # protobuf's own limit for one message
TEXT_BYTES = 4 * 2**30
TEXT_STRUCTURE_BYTES = 256 * 2**20  # text that is not weights; it parses at about 1 MB/s
CHUNKED_BYTES = 16 * 2**30
EXPANSION_RATIO = (
    200  # how much compressed or repeated data may grow, once it passes EXPANSION_FLOOR
)
EXPANSION_FLOOR = 512 * 2**20
ARCHIVE_BYTES = 64 * 2**30
ARCHIVE_MEMBERS = 100_000
CHECKPOINT_INDEX_BYTES = 256 * 2**20
STRING_TENSOR_BYTES = 512 * 2**20
KERAS_METADATA_BYTES = 256 * 2**20
KERAS_CONFIG_BYTES = 64 * 2**20
KERAS_CALLS = 200_000  # of layers, with those of nested models
TFLITE_STRUCTURE_BYTES = 256 * 2**20  # all but its weights
HDF5_OBJECTS = 200_000
HDF5_MEMORY_BYTES = 2 * 2**30
HDF5_SECONDS = 5.0  # of the processor's, for one question; a larger file gets more
VOCABULARY_BYTES = 64 * 2**20  # a larger one is not checked line by line
POLICY_BYTES = 2**20
NODES = 2_000_000
INLINED_NODES = 1_000_000
NESTING = 64
OUTPUTS_PER_NODE = 100_000
FURTHER_OUTPUTS = 1_000_000  # of all nodes together, beyond the first of each
TEXT_VIEW_BYTES = 8 * 2**20
GRAPHS_TAB_NODES = 250_000
# Above these the explorer looks for repeats, and for layers, only when asked.
FOLDED_BOXES = 8_000
LAYERED_BOXES = 40_000
# A report leaves out what is past these, and says so.
REPORT_CARDS = 12_000  # of all its graphs together
REPORT_LAYERS = 10_000
REPORT_SIGNATURES = 12
HISTOGRAMS = 1000
MADE_UP_ELEMENTS = 50_000_000
RUN_BYTES = 2**31 - 1  # of a run's outputs, and of the constants that it has to fill in
LAYER_BYTES = 2**30  # of the inner tensors of one model that are compared
LAYER_ROWS = 256
BATCH_ROWS = 128  # unless a batch size is given
BATCH_ELEMENTS = 2**21
THREADS = 1024
RUNS = 100_000  # that `profile` times
REGEX_SECONDS = 2.0
JOB_SECONDS = 600.0
DECODING_SECONDS = 60.0  # for the StableHLO programs that one question needs


def require(amount: float, limit: float, what: str) -> None:
    if amount > limit:
        raise Refused(f"{what}: {amount:,.0f} is over the limit of {limit:,.0f}.")


def expansion_limit(compressed_size: int, ceiling: int) -> int:
    return min(ceiling, max(EXPANSION_FLOOR, compressed_size * EXPANSION_RATIO))
