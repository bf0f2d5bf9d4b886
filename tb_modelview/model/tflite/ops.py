"""What TFLite's schema leaves unsaid about its ops. Adding an op is adding a name."""

from tb_modelview.model.op_groups import ops

_GATES = ("input", "forget", "cell", "output")
_LSTM = (
    *(f"{source}_to_{gate}" for source in ("input", "recurrent") for gate in _GATES),
    *("cell_to_input", "cell_to_forget", "cell_to_output"),
    *(f"{gate}_bias" for gate in _GATES),
    *("projection", "projection_bias"),
)
_STATES = ("output_state", "cell_state", *(f"{gate}_norm" for gate in _GATES))
_ROLES = {
    "CONV_2D DEPTHWISE_CONV_2D CONV_3D": "input filter bias",
    "FULLY_CONNECTED": "input weights bias",
    "TRANSPOSE_CONV CONV_3D_TRANSPOSE": "output_shape filter input bias",
    "EMBEDDING_LOOKUP": "ids embeddings",
    "GATHER GATHER_ND": "params indices",
    "PRELU": "input alpha",
    "RESHAPE BROADCAST_TO": "input shape",
    "PAD PADV2 MIRROR_PAD": "input paddings value",
    "TRANSPOSE": "input permutation",
    "STRIDED_SLICE": "input begin end strides",
    "SLICE": "input begin size",
    "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD ARG_MAX ARG_MIN EXPAND_DIMS": "input axis",
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": "input size",
    "SVDF": "input feature_weights time_weights bias state",
    "RNN UNIDIRECTIONAL_SEQUENCE_RNN": "input weights recurrent_weights bias state",
    "LSTM UNIDIRECTIONAL_SEQUENCE_LSTM": " ".join(("input", *_LSTM, *_STATES)),
    "BIDIRECTIONAL_SEQUENCE_LSTM": " ".join(
        ("input", *(f"{way}_{role}" for way in ("forward", "backward") for role in _LSTM))
    ),
}
ROLES = {op: roles.split() for names, roles in _ROLES.items() for op in names.split()}

# The options that hold the index of a subgraph, and the attribute that names its function.
SUBGRAPH_OPTIONS = {
    "cond_subgraph_index": "cond",
    "body_subgraph_index": "body",
    "then_subgraph_index": "then_branch",
    "else_subgraph_index": "else_branch",
    "init_subgraph_index": "init",
    "decomposition_subgraph_index": "decomposition",
    "comparator_subgraph_index": "comparator",
    "update_computation_subgraph_index": "update",
    "reduce_subgraph_index": "reduce",
    "subgraph": "subgraph",
    "branch_subgraph_indices": "branches",
    "called_computations": "called_computations",
}
# It matters in which order these run, though no tensor may lead from one to the next.
STATEFUL = ops("""
    CALL_ONCE READ_VARIABLE ASSIGN_VARIABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE
""")
# A last part of the name of the TensorFlow node that each stands for, where it is not like its own.
SOURCE_NAMES = {
    "CONV_2D": "conv[12]d|convolution|separable_conv",
    "CONV_3D": "conv3d|convolution",
    "DEPTHWISE_CONV_2D": "depthwise|conv[12]d|convolution",
    "TRANSPOSE_CONV": "transpose",
    "FULLY_CONNECTED": "matmul|einsum",
    "BATCH_MATMUL": "matmul|einsum",
    "LOGISTIC": "sigmoid",
    "CONCATENATION": "concat",
}

# The op of TensorFlow's that has the same shapes and cost. One of a bare name is spelled alike.
_COUNTERPARTS = """
    ABS ADD:AddV2 ADD_N ARG_MAX ARG_MIN ATAN2 AVERAGE_POOL_2D:AvgPool BATCH_MATMUL:BatchMatMulV2
    BATCH_TO_SPACE_ND:BatchToSpaceND BITWISE_XOR BROADCAST_ARGS BROADCAST_TO BUCKETIZE CAST CEIL
    COMPLEX_ABS CONCATENATION:ConcatV2 CONV_2D:Conv2D CONV_3D:Conv3D COS CUMSUM
    CONV_3D_TRANSPOSE:Conv3DBackpropInputV2 DEPTHWISE_CONV_2D:Conv2D DEPTH_TO_SPACE DIV:RealDiv ELU
    EMBEDDING_LOOKUP:GatherV2 EQUAL EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD GATHER:GatherV2
    GATHER_ND GREATER GREATER_EQUAL IMAG L2_POOL_2D:AvgPool LEAKY_RELU LESS LESS_EQUAL
    LOCAL_RESPONSE_NORMALIZATION:LRN LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC:Sigmoid
    LOG_SOFTMAX MATRIX_DIAG MATRIX_SET_DIAG:MatrixSetDiagV3 MAXIMUM MAX_POOL_2D:MaxPool MEAN MINIMUM
    MIRROR_PAD MUL MULTINOMIAL NEG NOT_EQUAL ONE_HOT PACK PAD PADV2:PadV2 POW
    RANDOM_STANDARD_NORMAL RANDOM_UNIFORM RANGE RANK REAL REDUCE_ALL:All REDUCE_ANY:Any
    REDUCE_MAX:Max REDUCE_MIN:Min REDUCE_PROD:Prod RELU RELU6 RESHAPE RESIZE_BILINEAR
    RESIZE_NEAREST_NEIGHBOR REVERSE_SEQUENCE REVERSE_V2 RIGHT_SHIFT ROUND RSQRT SCATTER_ND
    SEGMENT_SUM SELECT SELECT_V2 SHAPE SIGN SIN SLICE SOFTMAX SPACE_TO_BATCH_ND:SpaceToBatchND
    SPACE_TO_DEPTH SPARSE_TO_DENSE SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE
    STRIDED_SLICE SUB SUM TANH TILE TOPK_V2:TopKV2 TRANSPOSE TRANSPOSE_CONV:Conv2DBackpropInput
    UNIQUE UNPACK UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN UNSORTED_SEGMENT_PROD
    UNSORTED_SEGMENT_SUM WHERE ZEROS_LIKE
"""


def camel_case(op: str) -> str:
    return op.title().replace("_", "")


COUNTERPARTS = {
    own: other or camel_case(own)
    for own, _, other in (word.partition(":") for word in _COUNTERPARTS.split())
}
