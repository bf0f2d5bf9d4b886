"""Sets of ops that several layers treat alike. Adding an op is adding a name."""


def ops(names: str) -> frozenset[str]:
    return frozenset(names.split())


def stablehlo(names: str) -> frozenset[str]:
    return frozenset(f"stablehlo.{name}" for name in names.split())


CALLS = ops("PartitionedCall StatefulPartitionedCall")
IFS = ops("If StatelessIf stablehlo.if IF")
CASES = ops("Case StatelessCase stablehlo.case STABLEHLO_CASE")
LOOPS = ops("While StatelessWhile stablehlo.while WHILE STABLEHLO_WHILE")
PLACEHOLDERS = ops("Placeholder PlaceholderV2 PlaceholderWithDefault")
# The tensors of a TFLite or Keras file: its reader says which are weights.
STORED_WEIGHT, STORED_CONSTANT, STORED_STATE = "stored.weight", "stored.constant", "stored.state"
STORED = frozenset({STORED_WEIGHT, STORED_CONSTANT, STORED_STATE})
CONSTANTS = STORED | ops("Const HostConst stablehlo.constant")
REF_VARIABLES = ops("Variable VariableV2 AutoReloadVariable")
VARIABLES = REF_VARIABLES | ops("VarHandleOp")
HOLDERS = VARIABLES | CONSTANTS  # what a value is stored in
ASSIGNS = ops("Assign AssignVariableOp")
UPDATES = ASSIGNS | ops("AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp")
MEASURING = ops("Shape ShapeN Size Rank VariableShape SHAPE RANK stablehlo.get_dimension_size")
IDENTITIES = ops("Identity RefIdentity IdentityN")
READS = IDENTITIES | ops("ReadVariableOp")
SWITCHES = ops("Switch RefSwitch")
MERGES = ops("Merge RefMerge")
ENTERS = ops("Enter RefEnter")
BACK_EDGES = ops("NextIteration RefNextIteration")
EXITS = ops("Exit RefExit")
MARKERS = ops("PreventGradient XlaSharding")  # that jax2tf puts around a program
# Each output is one of the inputs, unchanged: `tracing.passed_input` says which.
PASSING = IDENTITIES | SWITCHES | ENTERS | BACK_EDGES | EXITS | MARKERS | ops("StopGradient")
RESTORES = ops("Restore RestoreSlice RestoreV2")
SAVES = ops("Save SaveSlices SaveV2 MergeV2Checkpoints")
SAVER = RESTORES | SAVES | ops("ShardedFilename ShardedFilespec")
TABLES = ops("""
    HashTable HashTableV2 MutableHashTable MutableHashTableV2 MutableHashTableOfTensors
    MutableHashTableOfTensorsV2 MutableDenseHashTable MutableDenseHashTableV2
""")
TABLE_IMPORTS = ops("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2")
TABLE_FILES = ops("InitializeTableFromTextFile InitializeTableFromTextFileV2")
TABLE_INITIALIZERS = TABLE_IMPORTS | TABLE_FILES | ops("InitializeTableFromDataset")
PYTHON_CALLBACKS = ops("PyFunc PyFuncStateless EagerPyFunc")
RANDOM = ops("""
    RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal RandomShuffle Multinomial
    ParameterizedTruncatedNormal RandomGamma RandomPoisson RandomPoissonV2 RandomCrop
    RngReadAndSkip StatefulUniform StatefulStandardNormalV2 SampleDistortedBoundingBoxV2
""")

# For ops that run functions on their own inputs: the attributes that name the functions, and
# how many leading inputs (the condition) are not passed on.
BRANCHING: dict[str, tuple[tuple[str, ...], int]] = {
    **dict.fromkeys(IFS, (("then_branch", "else_branch"), 1)),
    **dict.fromkeys(CASES, (("branches",), 1)),
    **dict.fromkeys(LOOPS, (("cond", "body"), 0)),
    "BatchFunction": (("f",), 0),
}

# StableHLO has no implicit broadcasts, so these stand between most weights and their users.
SPREADING = stablehlo("broadcast_in_dim dynamic_broadcast_in_dim broadcast reshape dynamic_reshape")
# These compute nothing: they give a view of a tensor that exists, or no tensor worth the name.
WIRING = frozenset().union(
    PASSING, READS, HOLDERS, PLACEHOLDERS, TABLES, CALLS, MERGES, BRANCHING, SPREADING,
    ops("NoOp _Arg _Retval Reshape ExpandDims Squeeze RESHAPE EXPAND_DIMS SQUEEZE LoopCond Assert"),
)  # fmt: skip

# Each call gives the next batch of an iterator or queue.
DRAWS = ops("""
    IteratorGetNext IteratorGetNextSync MultiDeviceIteratorGetNextFromShard Unstage QueueDequeue
    QueueDequeueV2 QueueDequeueMany QueueDequeueManyV2 QueueDequeueUpTo QueueDequeueUpToV2
""")
DATASET_RUNNERS = ops("ReduceDataset DatasetToSingleElement SaveDataset SaveDatasetV2")


def describes_a_dataset(op: str) -> bool:
    """Such an op does none of the dataset's work."""
    return op.rstrip("V0123456789").endswith("Dataset") and op not in DATASET_RUNNERS
