"""The family of an op, which gives its colour and says which op stands for a layer."""

import functools
import re

# In order of how much they say about a layer.
_FAMILIES = {
    "layer": r".*Conv[23]D.*|.*Conv2d.*|.*MatMul.*|Einsum|ResourceGather|.*LSTM.*|.*GRU.*|CudnnRNN.*",
    "control": r"(Stateless)?(If|While|Case)|.*PartitionedCall|(Ref)?(Switch|Merge|Enter|Exit|NextIteration)"
    r"|LoopCond|BatchFunction|XlaCallModule|Assert|NoOp",
    "normalization": r".*BatchNorm.*|LRN|Rsqrt",
    "pooling": r".*Pool.*|Mean|Resize.*",
    "activation": r"(Quantized|Leaky)?Relu6?|Elu|Selu|Sigmoid|Tanh|(Log)?Softmax|Softplus|Softsign|Erfc?",
    "data": r".*(Table|String|Regex|Parse|Decode|Dataset|Iterator|Queue|Sparse|Ragged|File|Bucketize).*",
    "state": r".*(Variable|VarHandle|Assign|Apply|Save|Restore).*|Const|Placeholder.*|_Arg",
    "math": r"Add.*|BiasAdd.*|Sub|Mul.*|.*Div.*|Pow|Sqrt|Square.*|Exp|Log.*|Neg|Abs|Sum|Prod|M(ax|in)(imum)?"
    r"|Arg(Max|Min)|(Not)?Equal|Less.*|Greater.*|Floor.*|Ceil|Round|Sin|Cos|.*Random.*|TopK.*",
    "shape": r".*(Shape|Reshape|Concat|Slice|Split|Gather|Scatter|Pad|Transpose|TensorList|TensorArray).*"
    r"|Pack|Unpack|Squeeze|ExpandDims|Tile|Fill|Cast|Range|Size|Rank|Identity.*|Select.*|Where|OneHot",
}
FAMILY_RANK = {family: rank for rank, family in enumerate([*_FAMILIES, "other"])}


@functools.lru_cache(maxsize=4096)
def family_of(op: str) -> str:
    return next((name for name, ops in _FAMILIES.items() if re.fullmatch(ops, op)), "other")
