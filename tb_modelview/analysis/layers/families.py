"""The family of an op, which gives its colour and says which op stands for a layer."""

import functools
import re

# In order of how much they say about a layer.
_FAMILIES = {
    "layer": ".*Conv[23][Dd].* | .*MatMul.* | Einsum | ResourceGather | .*(LSTM|GRU|CudnnRNN).*",
    "control": """(Stateless)?(If|While|Case) | .*PartitionedCall | BatchFunction | XlaCallModule
        | (Ref)?(Switch|Merge|Enter|Exit|NextIteration) | LoopCond | Assert | NoOp""",
    "normalization": ".*BatchNorm.* | LRN | Rsqrt",
    "pooling": ".*Pool.* | Mean | Resize.*",
    "activation": """(Quantized|Leaky)?Relu6? | Elu | Selu | Sigmoid | Tanh | (Log)?Softmax
        | Softplus | Softsign | Erfc?""",
    "data": """.*(Table|String|Regex|Parse|Decode|Dataset|Iterator|Queue).*
        | .*(Sparse|Ragged|File|Bucketize).*""",
    "state": ".*(Variable|VarHandle|Assign|Apply|Save|Restore).* | Const | Placeholder.* | _Arg",
    "math": """Add.* | BiasAdd.* | Sub | Mul.* | .*Div.* | Pow | Sqrt | Square.* | Exp.{0,2} | Log.*
        | Neg | Abs | Sum | Prod | M(ax|in)(imum)? | Arg(Max|Min) | (Not)?Equal | Less.*
        | Greater.* | Floor.* | Ceil | Round | Sin | Cos | .*Random.* | TopK.*""",
    "shape": """.*(Shape|Reshape|Concat|Slice|Split|Gather|Scatter|Pad|Transpose).*
        | Tensor(List|Array).* | Pack | Unpack | Squeeze | ExpandDims | Tile | Fill | Cast | Range
        | Size | Rank | Identity.* | Select.* | Where | OneHot""",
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
_ACTIVATION = re.compile(
    r"\w*(elu|relu6|silu|sigmoid|softmax|softplus|swish|mish|tanh)|activation", re.IGNORECASE
)
FAMILY_RANK = {family: rank for rank, family in enumerate([*_FAMILIES, "other"])}


@functools.lru_cache(maxsize=4096)
def family_of(op: str) -> str:
    name = op.removeprefix("stablehlo.")
    families = _FAMILIES if name == op else _OF_STABLEHLO
    return next((f for f, ops in families.items() if re.fullmatch(ops, name, re.VERBOSE)), "other")


def is_activation(name: str) -> bool:
    """Of a JAX function, or of a Keras class."""
    return _ACTIVATION.fullmatch(name) is not None
