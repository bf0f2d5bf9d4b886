"""Keras's own layers: their names, what their weights are called, and how much they give."""

from __future__ import annotations

import re
from typing import Any

from tb_modelview.model.keras.config import LayerSpec, field_of
from tb_modelview.model.op_groups import ops


def in_ranks(names: str) -> frozenset[str]:
    """`Conv{}D` stands for Conv1D, Conv2D and Conv3D."""
    return frozenset(name.format(rank) for name in names.split() for rank in (1, 2, 3))


# When it is not training, each of these gives what it is given.
IDLE = in_ranks("""
    Identity Dropout SpatialDropout{}D AlphaDropout GaussianDropout GaussianNoise
    ActivityRegularization AugMix CutMix MixUp Mosaic RandAugment RandomBrightness
    RandomColorDegeneration RandomColorJitter RandomContrast RandomElasticTransform RandomErasing
    RandomFlip RandomGaussianBlur RandomGrayscale RandomHue RandomInvert RandomPerspective
    RandomPosterization RandomRotation RandomSaturation RandomSharpness RandomShear
    RandomTranslation RandomZoom RandomHeight RandomWidth
""")
RECURRENT = in_ranks("RNN SimpleRNN GRU LSTM ConvLSTM{}D")
MERGING = ops("Add Subtract Multiply Average Maximum Minimum")
ENCODING = ops("CategoryEncoding Discretization Hashing HashedCrossing IntegerLookup StringLookup")
ATTENTION = ops("MultiHeadAttention GroupedQueryAttention GroupQueryAttention")
TF_OPS = ops(
    "TFOpLambda SlicingOpLambda TensorFlowOpLayer InstanceMethod InstanceProperty ClassMethod"
)
BUILT_IN = IDLE.union(RECURRENT, MERGING, ENCODING, ATTENTION, TF_OPS) | in_ranks("""
    InputLayer Layer Wrapper Sequential Functional Model Pipeline Dense TernaryDense EinsumDense
    Embedding ReversibleEmbedding Conv{}D Conv{}DTranspose DepthwiseConv{}D SeparableConv{}D
    LocallyConnected{}D MaxPooling{}D AveragePooling{}D GlobalMaxPooling{}D GlobalAveragePooling{}D
    AdaptiveMaxPooling{}D AdaptiveAveragePooling{}D Cropping{}D ZeroPadding{}D UpSampling{}D
    Activation ReLU LeakyReLU PReLU ELU ThresholdedReLU Softmax BatchNormalization
    SyncBatchNormalization LayerNormalization GroupNormalization RMSNormalization UnitNormalization
    Normalization SpectralNormalization Rescaling Resizing CenterCrop RandomCrop AutoContrast
    Equalization Solarization ContrastLimitedAdaptiveHistogramEqualization MaxNumBoundingBoxes
    MelSpectrogram STFTSpectrogram TextVectorization Flatten Reshape Permute RepeatVector Masking
    Concatenate Dot Attention AdditiveAttention Bidirectional TimeDistributed LSTMCell GRUCell
    SimpleRNNCell StackedRNNCells DenseFeatures Lambda JaxLayer FlaxLayer TFSMLayer
    TorchModuleWrapper AddLoss AddMetric
""")

_CELL = "kernel recurrent_kernel bias"
# In the order in which Keras stores them.
_WEIGHTS = {
    "Dense TernaryDense EinsumDense Conv{}D Conv{}DTranspose LocallyConnected{}D": "kernel bias",
    "DepthwiseConv{}D": "depthwise_kernel bias",
    "SeparableConv{}D": "depthwise_kernel pointwise_kernel bias",
    "BatchNormalization SyncBatchNormalization": "gamma beta moving_mean moving_variance",
    "LayerNormalization GroupNormalization": "gamma beta",
    "RMSNormalization": "scale",
    "Normalization": "mean variance count",
    "Embedding": "embeddings",
    "ReversibleEmbedding": "embeddings reverse_embeddings",
    "PReLU": "alpha",
    "SpectralNormalization": "copy_of_kernel vector_u",
    "Attention AdditiveAttention": "scale concat_score_weight",
    "STFTSpectrogram": "real_kernel imag_kernel",
    "SimpleRNN GRU LSTM ConvLSTM{}D SimpleRNNCell GRUCell LSTMCell ConvLSTMCell": _CELL,
}
_WEIGHT_NAMES = {
    kind: names.split() for kinds, names in _WEIGHTS.items() for kind in in_ranks(kinds)
}
_OPTIONAL = ("bias", "reverse_embeddings", "concat_score_weight")
_SWITCHES = {"bias": "use_bias", "gamma": "scale", "beta": "center"}
UNTRAINED = ops(
    "moving_mean moving_variance mean variance count vector_u kernel_scale embeddings_scale"
)


def is_built_in(layer: LayerSpec) -> bool:
    return layer.is_from_keras and (layer.kind in BUILT_IN or layer.is_operation)


def folder_name(kind: str) -> str:
    """In a weights file, a layer goes by its class."""
    words = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", re.sub(r"\W", "", kind))
    return words.lower()


KINDS_BY_FOLDER = {folder_name(kind): kind for kind in BUILT_IN}


def weight_names(kind: str, config: dict[str, Any] | None, count: int) -> list[str] | None:
    """None unless they are certain. Without a `config`, only a bias may be lacking."""
    names = _WEIGHT_NAMES.get(kind, [])
    if kind == "Attention" and not (config or {}).get("use_scale"):
        return None
    if kind == "SpectralNormalization":  # only Keras 3 stores the copy
        return names[-count:] if count <= 2 else None
    if config is not None:
        names = [name for name in names if config.get(_SWITCHES.get(name, ""), True)]
    if len(names) == count + 1 and names[-1] in _OPTIONAL:
        return names[:-1]
    policy = str((config or {}).get("dtype"))
    is_quantized = "int8_from_" in policy or "'mode': 'int8'" in policy
    if is_quantized and names and len(names) == count - 1:
        return [*names, f"{names[0]}_scale"]
    return names if len(names) == count else None


def wrapped(config: dict[str, Any], key: str) -> tuple[str, dict[str, Any]] | None:
    """The class and settings of the layer or cell that a layer holds."""
    kind, inner = (
        field_of(config.get(key), "class_name", str),
        field_of(config.get(key), "config", dict),
    )
    return (kind, inner) if kind and inner is not None else None


def state_count(kind: str, config: dict[str, Any]) -> int:
    """Of a recurrent layer or a cell."""
    if cell := wrapped(config, "cell"):
        return state_count(*cell)
    cells = (wrapped({"cell": each}, "cell") for each in field_of(config, "cells", list) or ())
    return sum(state_count(*cell) for cell in cells if cell) or (2 if "LSTM" in kind else 1)


def output_count(layer: LayerSpec, keywords: dict[str, Any]) -> int:
    """At least; its users may show that it has more."""
    kind, config = layer.kind, layer.config
    if kind in RECURRENT:
        return 1 + (state_count(kind, config) if config.get("return_state") else 0)
    if kind == "Bidirectional" and (inner := wrapped(config, "layer")):
        states = 2 * state_count(*inner) if inner[1].get("return_state") else 0
        return states + (1 if config.get("merge_mode", "concat") else 2)
    return 2 if keywords.get("return_attention_scores") is True else 1
