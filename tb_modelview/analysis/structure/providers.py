"""Which package registers an op that TensorFlow itself lacks."""

import re

_PROVIDERS = {
    "tensorflow-text": r"""TFText>.*|TFSentencepiece.*|Sentencepiece.*|Wordpiece.*|FastWordpiece.*
        |FastBertNormalize|CaseFoldUTF8|NormalizeUTF8.*|FindSourceOffsets|RegexSplitWithOffsets
        |WhitespaceTokenize.*|UnicodeScriptTokenize.*|SplitMergeTokenize.*|TokenizerFromLogits
        |SentenceFragments.*|ConstrainedSequence|MaxSpanningTree|RougeL""",
    "tensorflow-decision-forests": r"SimpleML.*",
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
