"""The shape rule of each op. To add an op, add its name to a row, or add a row.

A rule gives a shape, a Fact, or a list of them for several outputs. An op with no row has
unknown shapes, unless the file records them.
"""

from tb_modelview.model import op_groups as groups
from tb_modelview.shapes import array_rules as arrays
from tb_modelview.shapes import data_rules as data
from tb_modelview.shapes import gradient_rules as gradients
from tb_modelview.shapes import math_rules as maths
from tb_modelview.shapes import nn_rules as nn
from tb_modelview.shapes.facts import (
    Call,
    Result,
    Rule,
    broadcast,
    known,
    merge,
    replaced,
)

UNARY_MATH = """
    Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Digamma Elu Erf Erfc Erfinv Exp Expm1 Floor
    Inv LeakyRelu Lgamma Log Log1p Neg Reciprocal Relu Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin
    Sinh Softplus Softsign Sqrt Square Tan Tanh
"""
BINARY_MATH = """
    Add AddV2 Atan2 Div DivNoNan FloorDiv FloorMod Greater GreaterEqual Less LessEqual Maximum
    Minimum Mod Mul MulNoNan Pow RealDiv SquaredDifference Sub TruncateDiv TruncateMod Xdivy
    Xlog1py Xlogy
"""
REDUCTIONS = "All Any EuclideanNorm Max Mean Min Prod Sum"


def _first(c: Call) -> Result:
    return c.shape(0)


def _with_range(rule: Rule) -> Rule:
    """A quantized op also gives the lowest and highest value."""
    return lambda c: [rule(c), (), ()]


def _declared(attribute: str) -> Rule:
    return lambda c: list(c.attr(attribute, []))


_ROWS: list[tuple[str | frozenset[str], Rule]] = [
    # Sources and state
    (groups.CONSTANTS, data.constant),
    (groups.PLACEHOLDERS | groups.REF_VARIABLES, data.stated),
    ("TemporaryVariable ImmutableConst", lambda c: c.attr("shape")),
    ("VarHandleOp", data.variable_handle),
    ("ReadVariableOp", data.read_variable),
    ("AssignVariableOp AssignAddVariableOp AssignSubVariableOp", data.write_variable),
    ("SaveV2 RestoreV2 MergeV2Checkpoints", data.save),
    ("VariableShape", lambda c: arrays.shape_vector(data.held(c))),
    ("Assign", lambda c: arrays.same_shape(c) if c.attr("validate_shape") else c.shape(1)),
    ("AssignAdd AssignSub", arrays.same_shape),
    (
        "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
        arrays.quantize_and_dequantize,
    ),
    ("ZerosLike OnesLike", arrays.filled_like),
    (groups.TABLES, data.table),
    ("LookupTableFind LookupTableFindV2", data.table_find),
    (
        "IteratorGetNext IteratorGetNextSync OptionalGetValue DatasetToSingleElement",
        _declared("output_shapes"),
    ),
    ("XlaCallModule", _declared("Sout")),
    # The input, passed on
    (
        """Identity RefIdentity StopGradient PreventGradient Snapshot CheckNumerics Print Enter
        RefEnter Exit RefExit NextIteration RefNextIteration LoopCond GuaranteeConst _Arg
        XlaSharding""",
        lambda c: c.input(0),
    ),
    ("IdentityN _ListToArray _ArrayToList", lambda c: list(c.inputs)),
    ("Switch RefSwitch _SwitchN", lambda c: [c.input(0)] * len(c.dtypes)),
    ("EnsureShape", lambda c: c.input(0)._replace(shape=merge(c.shape(0), c.attr("shape")))),
    # Element-wise
    (UNARY_MATH + BINARY_MATH, maths.elementwise),
    (
        """Cast LogicalAnd LogicalOr LogicalNot SelectV2 BitwiseAnd BitwiseOr BitwiseXor LeftShift
        RightShift Complex Igamma Igammac Zeta Polygamma StringJoin""",
        maths.elementwise,
    ),
    ("Equal NotEqual", maths.compare),
    (
        """AddN AccumulateNV2 ApproximateEqual ReluGrad Relu6Grad EluGrad SeluGrad LeakyReluGrad
        SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad SoftplusGrad SoftsignGrad InvGrad""",
        arrays.same_shape,
    ),
    (
        """Softmax LogSoftmax LRN IsNan IsInf IsFinite Invert Real Imag Conj
        ComplexAbs Angle ClipByValue Cumsum Cumprod Reverse ReverseV2 ReverseSequence Roll
        MatrixBandPart MatrixInverse Cholesky RandomShuffle Bucketize Dequantize
        FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel
        ScatterAdd ScatterSub ScatterUpdate ApplyGradientDescent ApplyAdam ApplyMomentum
        ApplyAdagrad ApplyFtrl ApplyRMSProp SparseApplyFtrl TensorScatterUpdate TensorScatterAdd
        TensorStridedSliceUpdate AsString StringToNumber StringToHashBucket StringToHashBucketFast
        StringToHashBucketStrong StringLower StringUpper StringStrip StringLength RegexReplace
        StaticRegexReplace RegexFullMatch StaticRegexFullMatch DecodeBase64 EncodeBase64 Substr
        AdjustContrastv2 AdjustHue AdjustSaturation RGBToHSV HSVToRGB FFT IFFT FFT2D IFFT2D
        MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad LRNGrad MatrixSetDiagV3 DataFormatVecPermute
        DestroyTemporaryVariable ApplyAdadelta ApplyAdagradV2 ApplyAdaMax ApplyCenteredRMSProp
        ApplyFtrlV2 SparseApplyAdagrad SparseApplyMomentum""",
        _first,
    ),
    ("Select", lambda c: merge(c.shape(1), c.shape(2))),
    ("LowerBound UpperBound", lambda c: c.shape(1)),
    ("BoostedTreesBucketize", lambda c: [c.shape(i) for i in range(len(c.dtypes))]),
    (
        """VarIsInitializedOp IsVariableInitialized L2Loss LookupTableSize LookupTableSizeV2
        ShardedFilename ShardedFilespec ReadFile StringFormat ScalarSummary
        HistogramSummary ImageSummary MergeSummary TensorSummaryV2 Timestamp EncodeJpeg
        OptionalFromValue OptionalNone OptionalHasValue IteratorV2 OneShotIterator QueueSizeV2
        IteratorToStringHandle FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2
        TensorArraySplitV3 TensorArrayWriteV3 TensorArrayScatterV3 SummaryWriter CountUpTo""",
        lambda c: (),
    ),
    # Arrays
    ("Shape ShapeN", lambda c: [arrays.shape_vector(fact.shape) for fact in c.inputs]),
    ("Size", arrays.size),
    ("Rank", lambda c: () if c.shape(0) is None else known(len(c.dims(0)))),
    ("Reshape", arrays.reshape),
    ("ExpandDims", arrays.expand_dims),
    ("Squeeze", arrays.squeeze),
    ("Transpose ConjugateTranspose", arrays.transpose),
    ("Concat ConcatV2", arrays.concat),
    ("ConcatOffset", gradients.concat_offsets),
    ("Pack", arrays.pack),
    ("Unpack", arrays.unpack),
    ("Split", arrays.split),
    ("SplitV", arrays.split_v),
    ("Slice", arrays.slice_),
    ("StridedSlice", arrays.strided_slice),
    ("Gather GatherV2 ResourceGather", arrays.gather),
    ("GatherNd ResourceGatherNd", arrays.gather_nd),
    ("Tile", arrays.tile),
    ("Pad PadV2 MirrorPad", arrays.pad),
    ("Fill", arrays.fill),
    ("Range", arrays.range_),
    ("LinSpace", lambda c: (c.size(2),)),
    ("OneHot", arrays.one_hot),
    ("SpaceToBatchND", arrays.space_to_batch),
    ("BatchToSpaceND", arrays.batch_to_space),
    ("DynamicStitch ParallelDynamicStitch", arrays.dynamic_stitch),
    ("DynamicPartition", lambda c: [(-1, *c.dims(0)[len(c.dims(1)) :])] * len(c.dtypes)),
    ("Bitcast", arrays.bitcast),
    ("Where", lambda c: (-1, c.rank(0))),
    ("Unique UniqueWithCounts", lambda c: [(-1,), c.dims(0, 1), (-1,)]),
    ("InvertPermutation", gradients.inverse_permutation),
    ("ListDiff", lambda c: [(-1,), (-1,)]),
    ("BroadcastGradientArgs", gradients.broadcast_axes),
    ("BroadcastArgs", lambda c: arrays.shape_vector(broadcast(c.sizes(0), c.sizes(1)))),
    ("MatrixDiag", lambda c: (*c.dims(0), c.dims(0, least=1)[-1])),
    (
        """RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal Empty
        StatelessRandomUniform StatelessRandomNormal StatelessRandomUniformV2
        StatelessRandomNormalV2 StatelessTruncatedNormalV2 StatelessRandomUniformIntV2
        StridedSliceGrad Conv2DBackpropInput Conv3DBackpropInputV2 AvgPoolGrad AvgPool3DGrad
        DepthwiseConv2dNativeBackpropInput""",
        lambda c: c.sizes(0),
    ),
    (
        """BroadcastTo SparseToDense Conv2DBackpropFilter Conv3DBackpropFilterV2
        DepthwiseConv2dNativeBackpropFilter""",
        lambda c: c.sizes(1),
    ),
    ("ScatterNd", lambda c: c.sizes(2)),
    ("Multinomial StatelessMultinomial", lambda c: (c.dims(0, 2)[0], c.size(1))),
    ("StatelessRandomGetKeyCounter", lambda c: [(1,), (2,)]),
    # Reductions and products
    (REDUCTIONS + " ReduceJoin", maths.reduce),
    ("ArgMax ArgMin", maths.arg_reduce),
    ("MatMul SparseMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", maths.mat_mul),
    ("Einsum", maths.einsum),
    ("TopK TopKV2", maths.top_k),
    ("InTopK InTopKV2", lambda c: c.dims(1, 1)),
    (
        "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd",
        maths.unsorted_segments,
    ),
    (
        """SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd SparseSegmentSum
        SparseSegmentMean SparseSegmentSqrtN""",
        lambda c: replaced(c.dims(0), 0, -1),
    ),
    ("Bincount DenseBincount", maths.bincount),
    # Networks and images
    ("Conv2D Conv3D DepthwiseConv2dNative", nn.convolution),
    ("Dilation2D", nn.dilation),
    ("MaxPool MaxPoolV2 AvgPool MaxPool3D AvgPool3D", nn.pool),
    ("MaxPoolWithArgmax", lambda c: [nn.pool(c)] * 2),
    ("BiasAdd BiasAddV1", nn.bias_add),
    ("BiasAddGrad", nn.bias_gradient),
    ("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", nn.batch_norm),
    ("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", nn.batch_norm_gradient),
    ("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea ScaleAndTranslate", nn.resize),
    ("CropAndResize", lambda c: (c.dims(1, 2)[0], *c.sizes(3, 2), c.dims(0, 4)[3])),
    ("DepthToSpace SpaceToDepth", nn.depth_to_space),
    ("ExtractImagePatches", nn.image_patches),
    ("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", nn.cross_entropy),
    ("DecodeJpeg DecodePng DecodeBmp", lambda c: (-1, -1, max(c.attr("channels") or -1, -1))),
    ("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3", lambda c: (-1,)),
    ("CombinedNonMaxSuppression", nn.combined_nms),
    ("RFFT IRFFT", nn.real_fft),
    ("ResizeBilinearGrad ResizeBicubicGrad", lambda c: c.shape(1)),
    ("ResizeNearestNeighborGrad", nn.resize),
    ("LSTMBlockCell GRUBlockCell", lambda c: [c.dims(1, 2)] * len(c.dtypes)),
    ("BlockLSTM BlockLSTMV2", nn.fused_steps),
    ("CudnnRNN CudnnRNNV2 CudnnRNNV3", nn.cudnn_rnn),
    # Quantized
    ("QuantizeV2 Requantize QuantizeDownAndShrinkRange", _with_range(_first)),
    ("QuantizedRelu QuantizedRelu6 QuantizedBiasAdd", _with_range(_first)),
    ("QuantizedAdd QuantizedMul", _with_range(lambda c: broadcast(c.shape(0), c.shape(1)))),
    ("QuantizedConv2D", _with_range(nn.convolution)),
    ("QuantizedMaxPool QuantizedAvgPool", _with_range(nn.pool)),
    ("QuantizedMatMul", _with_range(maths.mat_mul)),
    ("QuantizedReshape", _with_range(arrays.reshape)),
    ("RequantizationRange", lambda c: [(), ()]),
    # Lists, sparse tensors and parsing
    ("TensorListReserve EmptyTensorList", data.list_reserve),
    ("TensorListFromTensor", data.list_from_tensor),
    ("TensorListSetItem TensorListPushBack", data.list_change),
    ("TensorListGetItem", data.list_item),
    ("TensorListStack TensorListGather", data.list_stack),
    ("TensorListPopBack", data.list_pop),
    ("TensorListElementShape", data.list_element_shape),
    ("TensorArrayV3", data.tensor_array),
    ("TensorArrayGradV3", lambda c: [c.input(0)._replace(shape=(2,)), ()]),
    ("TensorArraySizeV3 TensorListLength", data.stored_count),
    ("TensorArrayReadV3 StackPop StackPopV2", data.stored_item),
    ("TensorArrayGatherV3", data.stored_items),
    ("Stack StackV2", lambda c: (2,)),
    ("StackPush StackPushV2", lambda c: c.input(1)),
    ("ParseExample ParseExampleV2 ParseSingleExample", data.parse_example),
    ("DecodeRaw", lambda c: (*c.dims(0), -1)),
    ("DecodeCSV", lambda c: [c.shape(0)] * len(c.dtypes)),
    ("SparseReshape", data.sparse_reshape),
    ("SparseReorder", lambda c: [c.dims(0, 2), c.dims(1, 1)]),
    ("SparseFillEmptyRows", lambda c: [(-1, c.dims(2, 1)[0]), (-1,), (-1,), c.dims(1, 1)]),
    ("SparseSlice", lambda c: data.sparse(c.dims(2, 1)[0])),
    (
        "StringSplit StringSplitV2 SparseCross SparseCrossV2 SparseCrossHashed",
        lambda c: data.sparse(2),
    ),
    ("RaggedTensorToSparse DenseToDenseSetOperation", lambda c: data.sparse(-1)),
    ("RaggedRange", lambda c: [(-1,), (-1,)]),
]

RULES: dict[str, Rule] = {
    op: rule for names, rule in _ROWS for op in (names.split() if isinstance(names, str) else names)
}


def rule_for(op: str) -> Rule | None:
    return RULES.get(op) or ((lambda c: ()) if op.endswith(("Dataset", "DatasetV2")) else None)
