"""Which package registers an op that TensorFlow itself lacks."""

import re

TEXT, FORESTS = "tensorflow-text", "tensorflow-decision-forests"
_PROVIDERS = {
    TEXT: r"""TFText>.*|TFSentencepiece.*|Sentencepiece.*|Wordpiece.*|FastWordpiece.*
        |FastBertNormalize|CaseFoldUTF8|NormalizeUTF8.*|FindSourceOffsets|RegexSplitWithOffsets
        |WhitespaceTokenize.*|UnicodeScriptTokenize.*|SplitMergeTokenize.*|TokenizerFromLogits
        |SentenceFragments.*|ConstrainedSequence|MaxSpanningTree|RougeL""",
    FORESTS: r"SimpleML.*",
    "tensorflow-addons": r"Addons>.*",
    "tensorflow-io": r"IO>.*|Io[A-Z].*",
    "tensorflow-recommenders-addons": r"TFRA>.*",
    "scann (used by tensorflow-recommenders)": r"Scann>.*",
    "TF-TRT (TensorFlow with TensorRT)": r"TRTEngineOp|.*TRTResource.*|GetCalibrationDataOp",
    "tf.contrib (TensorFlow 1.x)": r"BucketizeWithInputBoundaries|QuantileAccumulator.*",
    "tf.contrib.seq2seq (TensorFlow 1.x)": r"GatherTree",
    "horovod": r"Horovod.*",
    "TFLite (its interpreter runs this op)": r"TFLite_Detection_PostProcess",
}


def provider_of(op: str) -> str | None:
    return next(
        (name for name, ops in _PROVIDERS.items() if re.fullmatch(ops, op, re.VERBOSE)), None
    )


def module_of(op: str) -> str | None:
    """What to import for it, if that is all it takes."""
    provider = provider_of(op) or ""
    return provider.replace("-", "_") if provider.startswith("tensorflow-") else None
