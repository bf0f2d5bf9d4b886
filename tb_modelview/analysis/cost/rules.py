"""Floating-point operations per op. A multiply-add is 2. To add an op, add it to a row.

The counts follow TensorFlow's profiler wherever it has one. Activations, which it leaves out,
count 1 for each element, and other ops as many as their formula has.
"""

import math
from collections.abc import Callable

from tb_modelview.formats.dtypes import Shape
from tb_modelview.model import op_groups as groups
from tb_modelview.shapes import rules
from tb_modelview.shapes.facts import Call, Undetermined, require
from tb_modelview.shapes.math_rules import einsum_sizes

CostRule = Callable[[Call, Shape], int]  # the call, and the shape of its first output


def elements(shape: Shape) -> int:
    if shape is None or -1 in shape:
        raise Undetermined
    return math.prod(shape)


def per_output(times: int) -> CostRule:
    return lambda c, out: times * elements(out)


def _mat_mul(c: Call, out: Shape) -> int:
    is_flipped = c.attr("transpose_a") or c.attr("adj_x")
    return 2 * elements(out) * elements((c.dims(0, least=2)[-2 if is_flipped else -1],))


def _einsum(c: Call, out: Shape) -> int:
    sizes, batch, _ = einsum_sizes(c)
    return len(c.inputs) * elements((*batch, *sizes.values()))


def _batch_norm(c: Call, out: Shape) -> int:
    per_element, per_channel = (5, 3) if c.attr("is_training") else (2, 6)
    return per_element * elements(out) + per_channel * elements(c.shape(1))


def per_input(times: int, index: int = 0) -> CostRule:
    return lambda c, out: times * elements(c.shape(index))


def _per_gradient(times: int) -> CostRule:
    """An optimizer's step touches as many elements as its gradient has, even a sparse one."""

    def rule(c: Call, out: Shape) -> int:
        roles = [role for role, _ in c.graph.input_names(c.node)]
        places = [index for index, role in enumerate(roles) if role in ("grad", "delta")]
        require(places)
        return times * elements(c.shape(places[0]))

    return rule


def _window(c: Call) -> int:
    return elements(tuple(c.required("ksize")))


def _fourier(c: Call, out: Shape) -> int:
    """5 N log2 N for each transform, and half of that if one side is real."""
    is_real = "RFFT" in c.node.op
    rank = 2 if c.node.op.endswith("2D") else 1
    dims = c.dims(0, least=rank)
    points = elements(c.sizes(1, rank) if is_real else dims[-rank:])
    each = 5 * points * math.log2(max(points, 1)) / (2 if is_real else 1)
    return round(each) * elements(dims[:-rank])


def _cell(sequence: int, kernels: slice, per_unit: int) -> CostRule:
    """The products with a fused cell's kernels, and what it does with each unit's gates."""

    def rule(c: Call, out: Shape) -> int:
        weights = sum(elements(fact.shape) for fact in c.inputs[kernels])
        return 2 * elements(c.dims(sequence)[:-1]) * weights + per_unit * elements(out)

    return rule


_OPTIMIZERS = {
    "GradientDescent": 2,
    "Momentum": 4,
    "KerasMomentum": 4,
    "Adagrad": 6,
    "AdagradV2": 7,
    "AdaMax": 9,
    "RMSProp": 11,
    "Adam": 12,
    "AdamWithAmsgrad": 13,
    "CenteredRMSProp": 16,
    "Adadelta": 16,
    "Ftrl": 18,
    "FtrlV2": 20,
}
_FORMS = ("Apply", "SparseApply", "ResourceApply", "ResourceSparseApply")

_ROWS: list[tuple[str, CostRule]] = [
    ("Conv2D Conv3D QuantizedConv2D", lambda c, out: 2 * elements(out) * elements(c.dims(1)[:-1])),
    (
        "DepthwiseConv2dNative Dilation2D",
        lambda c, out: 2 * elements(out) * elements(c.dims(1)[:2]),
    ),
    (
        "Conv2DBackpropInput Conv3DBackpropInputV2",
        lambda c, out: 2 * elements(c.shape(2)) * elements(c.dims(1)[:-1]),
    ),
    (
        "Conv2DBackpropFilter Conv3DBackpropFilterV2",
        lambda c, out: 2 * elements(c.shape(2)) * elements(out and out[:-1]),
    ),
    (
        "DepthwiseConv2dNativeBackpropInput",
        lambda c, out: 2 * elements(c.shape(2)) * elements(c.dims(1)[:2]),
    ),
    (
        "DepthwiseConv2dNativeBackpropFilter",
        lambda c, out: 2 * elements(c.shape(2)) * elements(out and out[:2]),
    ),
    ("MatMul SparseMatMul QuantizedMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", _mat_mul),
    ("Einsum", _einsum),
    (rules.UNARY_MATH + rules.BINARY_MATH, per_output(1)),
    (
        """BiasAdd BiasAddV1 Equal NotEqual QuantizedAdd QuantizedMul QuantizedRelu QuantizedRelu6
        QuantizedBiasAdd Cumsum Cumprod IsNan IsInf IsFinite ReluGrad""",
        per_output(1),
    ),
    (
        """Rsqrt SquaredDifference ClipByValue Dequantize QuantizeV2 Requantize Relu6Grad EluGrad
        SeluGrad LeakyReluGrad SqrtGrad""",
        per_output(2),
    ),
    ("SigmoidGrad TanhGrad ReciprocalGrad InvGrad ApproximateEqual", per_output(3)),
    ("RsqrtGrad SoftplusGrad SoftsignGrad ComplexAbs", per_output(4)),
    ("Softmax LogSoftmax", per_output(5)),
    (
        """FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel
        QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4""",
        per_output(6),
    ),
    ("ResizeBilinear CropAndResize", per_output(9)),  # three interpolations
    ("ResizeBilinearGrad", per_input(9)),
    ("ResizeBicubic", per_output(35)),  # five sums of four products
    ("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", per_input(8)),
    ("LRN", lambda c, out: elements(out) * (2 * abs(c.attr("depth_radius", 5)) + 5)),
    ("AddN AccumulateNV2", lambda c, out: elements(out) * (len(c.inputs) - 1)),
    (
        "Sum Prod Max Min ArgMax ArgMin BiasAddGrad",
        lambda c, out: max(elements(c.shape(0)) - elements(out), 0),
    ),
    (
        """Mean TopK TopKV2 InTopK InTopKV2 Bucketize UnsortedSegmentSum UnsortedSegmentMax
        UnsortedSegmentMin UnsortedSegmentProd SegmentSum SegmentMean SegmentMax SegmentMin
        SegmentProd ResizeNearestNeighborGrad""",
        per_input(1),
    ),
    ("EuclideanNorm RequantizationRange", per_input(2)),
    (
        "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN",
        lambda c, out: elements(c.shape(1)) * elements(c.dims(0)[1:]),
    ),
    ("L2Loss", lambda c, out: 3 * elements(c.shape(0)) - 1),
    (
        "MaxPool AvgPool MaxPool3D AvgPool3D QuantizedMaxPool QuantizedAvgPool MaxPoolWithArgmax",
        lambda c, out: elements(out) * _window(c),
    ),
    ("MaxPoolV2", lambda c, out: elements(out) * elements(c.sizes(1))),
    ("MaxPoolGrad MaxPool3DGrad", lambda c, out: elements(c.shape(1)) * _window(c)),
    ("AvgPoolGrad AvgPool3DGrad", lambda c, out: 2 * elements(c.shape(1)) * _window(c)),
    ("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", _batch_norm),
    (
        "FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3",
        lambda c, out: elements(out) * (9 if c.attr("is_training") else 5),
    ),
    ("FFT IFFT FFT2D IFFT2D RFFT IRFFT RFFT2D IRFFT2D", _fourier),
    ("LSTMBlockCell", _cell(0, slice(3, 4), 14)),
    ("GRUBlockCell", _cell(0, slice(2, 4), 11)),
    ("BlockLSTM BlockLSTMV2", _cell(1, slice(4, 5), 14)),
    ("CudnnRNN CudnnRNNV2 CudnnRNNV3", _cell(0, slice(3, 4), 0)),
    ("AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp", per_input(1, 1)),
    (
        """ScatterAdd ScatterSub ResourceScatterAdd ResourceScatterSub TensorScatterAdd
        TensorScatterSub""",
        per_input(1, 2),
    ),
    *(
        (" ".join(form + name for form in _FORMS), _per_gradient(times))
        for name, times in _OPTIMIZERS.items()
    ),
]
COST_RULES = {op: rule for names, rule in _ROWS for op in names.split()}

# These move, pick or draw values, or work on text, and do no arithmetic.
# A dataset's work is done when an iterator is asked, so `IteratorGetNext` is not here.
FREE = groups.WIRING.union(
    groups.MEASURING, groups.ASSIGNS, groups.SAVER, groups.RANDOM, groups.TABLE_IMPORTS
) | groups.ops("""
    Cast Bitcast Transpose Concat ConcatV2 Pack Unpack Split SplitV Slice StridedSlice Gather
    GatherV2 GatherNd ResourceGather ResourceGatherNd Tile Pad PadV2 MirrorPad Fill Range ZerosLike
    OnesLike OneHot BroadcastTo Select SelectV2 Where Reverse ReverseV2 ReverseSequence Roll
    SpaceToBatchND BatchToSpaceND DepthToSpace SpaceToDepth ResizeNearestNeighbor EnsureShape
    ExtractImagePatches MatrixBandPart MatrixDiag MatrixDiagV3 MatrixDiagPartV3 MatrixSetDiagV3
    Snapshot PreventGradient CheckNumerics ControlTrigger Empty Real Imag Complex QuantizedReshape
    LogicalAnd LogicalOr LogicalNot All Any BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift
    Invert Unique UniqueWithCounts ListDiff DynamicStitch ParallelDynamicStitch DynamicPartition
    ScatterNd ScatterUpdate ResourceScatterUpdate TensorScatterUpdate TensorStridedSliceUpdate

    BroadcastArgs BroadcastGradientArgs ConcatOffset InvertPermutation StridedSliceGrad
    VarIsInitializedOp IsVariableInitialized TemporaryVariable DestroyTemporaryVariable

    TensorListReserve EmptyTensorList TensorListFromTensor TensorListStack TensorListGather
    TensorListGetItem TensorListSetItem TensorListPushBack TensorListPopBack TensorListLength
    TensorListElementShape TensorListConcatV2 TensorListScatterIntoExistingList TensorListResize
    TensorArrayV3 TensorArrayGradV3 TensorArrayReadV3 TensorArrayWriteV3 TensorArrayGatherV3
    TensorArrayScatterV3 TensorArraySizeV3 TensorArrayConcatV3 TensorArraySplitV3 TensorArrayCloseV3
    Stack StackV2 StackPush StackPushV2 StackPop StackPopV2 OptionalFromValue OptionalGetValue
    OptionalNone OptionalHasValue FakeParam

    StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomUniformIntV2
    StatelessRandomNormal StatelessRandomNormalV2 StatelessTruncatedNormalV2
    StatelessRandomGetKeyCounter

    LookupTableFind LookupTableFindV2 LookupTableSize LookupTableSizeV2 ParseExample ParseExampleV2
    ParseSingleExample DecodeRaw DecodeCSV DecodeBase64 AsString StringToNumber StringToHashBucket
    StringToHashBucketFast StringToHashBucketStrong StringJoin StringSplit StringSplitV2 StringLower
    StringUpper StringStrip StringLength StringFormat ReduceJoin Substr RegexReplace RegexFullMatch
    StaticRegexReplace StaticRegexFullMatch Print PrintV2 ScalarSummary MergeSummary TensorSummaryV2

    SparseToDense SparseReshape SparseReorder SparseSlice SparseConcat SparseFillEmptyRows
    SparseCross SparseCrossV2 SparseCrossHashed RaggedRange RaggedGather RaggedTensorToSparse
    RaggedTensorToTensor DenseToDenseSetOperation

    XlaSharding DisableCopyOnRead ReadFile MatchingFiles UnicodeDecode UnicodeDecodeWithOffsets
    UnicodeEncode HistogramSummary ImageSummary FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2
    QueueEnqueueV2 QueueEnqueueManyV2 QueueDequeueV2 QueueDequeueManyV2 QueueDequeueUpToV2
    QueueSizeV2 QueueCloseV2 IteratorV2 OneShotIterator IteratorToStringHandle
""")
