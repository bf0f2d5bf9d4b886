"""The family of an op, which gives its colour and says which op stands for a layer."""

import functools
import re

# In order of how much they say about a layer.
_FAMILIES = {
    "layer": ".*Conv[23][Dd].* | .*MatMul.* | Einsum | ResourceGather | .*(LSTM|GRU|CudnnRNN).*"
    "| .*Conv1D.* | .*Dense(?<!ToDense) | .*Embedding | .*Attention | .*RNN | Bidirectional"
    "| TimeDistributed | LocallyConnected.D",
    "control": """(Stateless)?(If|While|Case) | .*PartitionedCall | BatchFunction | XlaCallModule
        | (Ref)?(Switch|Merge|Enter|Exit|NextIteration) | LoopCond | Assert | NoOp""",
    "normalization": ".*BatchNorm.* | LRN | Rsqrt | .*Normalization | Rescaling",
    "pooling": ".*Pool.* | Mean | Resize.* | Resizing | UpSampling.D",
    "activation": """(Quantized|Leaky)?Relu6? | Elu | Selu | Sigmoid | Tanh | (Log)?Softmax
        | Softplus | Softsign | Erfc? | Activation | .*ReLU | ELU""",
    "data": """.*(Table|String|Regex|Parse|Decode|Dataset|Iterator|Queue).*
        | .*(Sparse|Ragged|File|Bucketize).*""",
    "state": ".*(Variable|VarHandle|Assign|Apply|Save|Restore).* | Const | Placeholder.* | _Arg"
    "| stored[.].*",
    "math": """Add.* | BiasAdd.* | Sub | Mul.* | .*Div.* | Pow | Sqrt | Square.* | Exp.{0,2} | Log.*
        | Neg | Abs | Sum | Prod | M(ax|in)(imum)? | Arg(Max|Min) | (Not)?Equal | Less.*
        | Greater.* | Floor.* | Ceil | Round | Sin | Cos | .*Random.* | TopK.*
        | Subtract | Average | Dot | .*Dropout.*""",
    "shape": """.*(Shape|Reshape|Concat|Slice|Split|Gather|Scatter|Pad|Transpose).*
        | Tensor(List|Array).* | Pack | Unpack | Squeeze | ExpandDims | Tile | Fill | Cast | Range
        | Size | Rank | Identity.* | Select.* | Where | OneHot | Flatten | Permute | Cropping.D
        | RepeatVector | GetItem""",
}
_OF_STABLEHLO = {
    "layer": "convolution | dynamic_conv | dot(_general)?",
    "control": "while | case | if | custom_call | send | recv",
    "normalization": "batch_norm.* | rsqrt",
    "pooling": "reduce_window",
    "activation": "tanh | logistic",
    "state": "constant",
    "shape": """.*(broadcast|reshape|slice|gather|pad|iota|convert|tuple).* | scatter | transpose
        | concatenate | reverse | select | get_dimension_size | return""",
    "math": ".*",
}
_OF_TFLITE = {
    "layer": ".*CONV(_.*|OLUTION)? | FULLY_CONNECTED | .*MATMUL | EMBEDDING.* | .*LSTM|.*RNN|SVDF",
    "control": "(STABLEHLO_)?(WHILE|IF|CASE) | CALL.* | STABLEHLO_COMPOSITE",
    "normalization": ".*NORMALIZATION | RSQRT",
    "pooling": ".*POOL.* | MEAN | RESIZE.*",
    "activation": ".*RELU.* | .?ELU | LOGISTIC | TANH | (LOG_)?SOFTMAX | HARD_SWISH",
    "data": "HASHTABLE.* | (DE)?QUANTIZE | DENSIFY | FAKE_QUANT",
    "state": "VAR_HANDLE | .*_VARIABLE",
    "shape": """.*(SHAPE|CONCAT|SLICE|SPLIT|GATHER|SCATTER|PAD|TRANSPOSE|PACK|SELECT|BROADCAST).*
        | .*_TO_.* | SQUEEZE | EXPAND_DIMS | TILE | FILL | CAST | RANGE | RANK | WHERE | ONE_HOT
        | REVERSE.*""",
    "math": ".*",
}
_TFLITE_OP = re.compile(r"(?!(LRN|GRU|I?R?FFT(.D)?)$)[A-Z0-9_]{2,}")
_ACTIVATION = re.compile(
    r"\w*(elu|relu6|silu|sigmoid|softmax|softplus|swish|mish|tanh)|activation", re.IGNORECASE
)
FAMILY_RANK = {family: rank for rank, family in enumerate([*_FAMILIES, "other"])}


@functools.lru_cache(maxsize=4096)
def family_of(op: str) -> str:
    name = op.removeprefix("stablehlo.")
    families = _FAMILIES if name == op else _OF_STABLEHLO
    if _TFLITE_OP.fullmatch(op):
        families = _OF_TFLITE
    return next((f for f, ops in families.items() if re.fullmatch(ops, name, re.VERBOSE)), "other")


def is_activation(name: str) -> bool:
    """Of a JAX function, or of a Keras class."""
    return _ACTIVATION.fullmatch(name) is not None
