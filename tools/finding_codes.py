"""Every code that a finding can have. To add one, add a row here and a case in tests/findings/.

docs/findings.md is written from this table, by `python -m tools.make_findings_page`.
"""

from dataclasses import dataclass

from tb_modelview.findings import Severity


@dataclass(frozen=True)
class FindingCode:
    code: str
    severities: tuple[Severity, ...]  # worst first
    meaning: str


GROUPS: dict[str, tuple[FindingCode, ...]] = {
    "Files": (
        FindingCode("misleading-name", ("warning",), "The file's name does not match its content."),
        FindingCode(
            "several-graph-files", ("warning",), "The folder has more than one graph file."
        ),
        FindingCode(
            "missing-variables",
            ("blocker", "error", "warning"),
            "The graph has variables, but `variables/` is absent.",
        ),
        FindingCode(
            "missing-shard",
            ("blocker", "error", "warning"),
            "A shard of the weights, or their map, is absent.",
        ),
        FindingCode(
            "truncated-shard",
            ("blocker", "error", "warning"),
            "A shard is too short, or is a Git LFS pointer.",
        ),
        FindingCode(
            "unreadable-checkpoint",
            ("blocker", "error", "warning"),
            "The checkpoint's index cannot be read.",
        ),
        FindingCode(
            "missing-asset",
            ("blocker", "warning"),
            "A file that the graph names is not in `assets/`.",
        ),
        FindingCode(
            "wrong-graph-file",
            ("blocker",),
            "The file that a loader reads by its name is not this SavedModel in that encoding.",
        ),
        FindingCode(
            "bad-debug-file",
            ("blocker",),
            "The debug information, which loaders parse, is damaged.",
        ),
        FindingCode(
            "pattern-in-path",
            ("warning",),
            "The model's path has brackets, so no loader finds its weights there.",
        ),
        FindingCode(
            "bad-vocabulary",
            ("blocker", "warning"),
            "An asset cannot fill its table: it has an empty line or a repeated key, say.",
        ),
        FindingCode(
            "path-outside-export",
            ("blocker", "warning"),
            "Loading reads a fixed path that is no asset.",
        ),
        FindingCode(
            "checksums-skipped",
            ("warning",),
            "A check did not verify the weights: they are remote, or it was the matrix's.",
        ),
        FindingCode(
            "state-left-behind",
            ("warning", "info"),
            "An output lacks the variables' values or the assets.",
        ),
        FindingCode(
            "stale-fingerprint",
            ("warning",),
            "An output lies beside the fingerprint of an older graph.",
        ),
    ),
    "Graph": (
        FindingCode(
            "dangling-input",
            ("blocker", "error", "warning"),
            "An input names a node or output that does not exist.",
        ),
        FindingCode(
            "duplicate-name", ("blocker", "error", "warning"), "Two nodes have the same name."
        ),
        FindingCode("node-without-op", ("blocker", "error", "warning"), "A node has no op."),
        FindingCode(
            "missing-function",
            ("blocker", "error", "warning"),
            "A function is called but is not in the library.",
        ),
        FindingCode(
            "signature-tensor-missing",
            ("blocker", "error", "warning"),
            "A signature names a tensor that is not in the graph.",
        ),
        FindingCode(
            "input-count",
            ("blocker", "warning"),
            "A node has more or fewer inputs than its op takes.",
        ),
        FindingCode(
            "edge-dtype",
            ("blocker", "warning"),
            "An input has the wrong dtype, or is no TF1 variable where one is needed.",
        ),
        FindingCode(
            "bad-attribute",
            ("blocker", "warning"),
            "An attribute has the wrong type, or is below its minimum.",
        ),
        FindingCode(
            "bad-constant",
            ("blocker", "warning"),
            "A constant's value does not fit its dtype or shape.",
        ),
        FindingCode(
            "bad-name",
            ("blocker", "warning"),
            "A node's name or input is spelled as no loader takes it.",
        ),
        FindingCode(
            "frame-mismatch", ("blocker", "warning"), "A node has inputs from different TF1 loops."
        ),
        FindingCode(
            "cycle",
            ("blocker", "warning"),
            "A node depends on itself outside a loop, or a function calls itself.",
        ),
        FindingCode(
            "colocation-missing",
            ("blocker", "warning"),
            "A node must be placed with one that does not exist.",
        ),
        FindingCode(
            "call-mismatch",
            ("blocker", "warning"),
            "A call, a function and its results disagree on their number or dtypes.",
        ),
        FindingCode(
            "unfed-placeholder",
            ("blocker", "warning"),
            "A signature, or loading, needs a placeholder that it does not feed.",
        ),
        FindingCode(
            "bad-signature",
            ("blocker", "warning"),
            "A signature feeds a tensor twice or with another dtype, or has nothing to fetch.",
        ),
        FindingCode(
            "bad-init-op",
            ("blocker", "warning"),
            "There is not exactly one init op that exists, or an asset has no tensor to go to.",
        ),
        FindingCode(
            "bad-saver",
            ("blocker", "warning"),
            "There are variables on disk, and no restore op that takes their path.",
        ),
        FindingCode(
            "table-never-filled",
            ("blocker", "warning"),
            "A signature uses a lookup table that the init op leaves empty.",
        ),
        FindingCode(
            "no-signature",
            ("blocker", "warning", "info"),
            "A SavedModel has nothing to call, or a TFLite file is called by its tensors.",
        ),
        FindingCode(
            "custom-op",
            ("warning", "low"),
            "The op or layer is not built into TensorFlow, TFLite or Keras.",
        ),
        FindingCode(
            "unknown-op",
            ("warning",),
            "The op is not TensorFlow's, and the model does not define it either.",
        ),
        FindingCode(
            "stored-op-list-incomplete", ("info",), "The stored op list lacks ops that are used."
        ),
    ),
    "Weights and cost": (
        FindingCode(
            "nan-weights", ("error",), "A tensor holds NaN. Found when statistics are read."
        ),
        FindingCode(
            "inf-weights", ("warning",), "A tensor holds Inf. Found when statistics are read."
        ),
        FindingCode(
            "checksum-failed",
            ("blocker", "error", "warning"),
            "A tensor's bytes are corrupt. Found by a check, and when statistics are read.",
        ),
        FindingCode(
            "variable-never-restored",
            ("blocker", "error", "warning"),
            "A signature reads a variable that loading leaves empty.",
        ),
        FindingCode(
            "missing-checkpoint-key",
            ("blocker", "error", "warning"),
            "A variable is restored from a key that the checkpoint lacks.",
        ),
        FindingCode(
            "checkpoint-shape-mismatch",
            ("blocker", "error", "warning"),
            "A variable has another shape or dtype in the checkpoint.",
        ),
        FindingCode("unused-weights", ("info",), "Stored bytes that no signature needs."),
        FindingCode(
            "uncounted-constants",
            ("warning", "info"),
            "A StableHLO program has constants that may be parameters, and are not counted.",
        ),
        FindingCode(
            "shape-conflict",
            ("blocker", "error", "warning"),
            "A node cannot take the shapes that reach it, or its own attributes.",
        ),
        FindingCode(
            "uncosted-nodes", ("info",), "Some nodes have no known cost, so the total is a floor."
        ),
        FindingCode(
            "control-flow-counted-once",
            ("info",),
            "A loop's trips are not known, and one is counted.",
        ),
        FindingCode(
            "dearest-branch-counted",
            ("info",),
            "Of the branches that the data chooses among, the dearest is counted.",
        ),
    ),
    "TensorFlow releases": (
        FindingCode(
            "missing-op", ("blocker", "warning"), "The release or op list does not have the op."
        ),
        FindingCode(
            "missing-type",
            ("blocker", "warning"),
            "Python's loader needs a type that another package registers.",
        ),
        FindingCode(
            "needs-tf-keras",
            ("warning",),
            "From TensorFlow 2.16 on, Python loads a Keras 2 optimizer only beside `tf_keras`.",
        ),
        FindingCode(
            "reference-output",
            ("blocker", "warning"),
            "A signature returns a reference to a TF1 variable, which Python's loader refuses.",
        ),
        FindingCode(
            "bad-version-text",
            ("blocker", "warning"),
            "Python's loader cannot parse the TensorFlow version that the file names.",
        ),
        FindingCode(
            "removed-op", ("blocker", "warning"), "The op was removed before the graph's version."
        ),
        FindingCode(
            "missing-attribute",
            ("blocker", "warning"),
            "A node lacks an attribute that the release requires.",
        ),
        FindingCode(
            "disallowed-dtype",
            ("blocker", "warning"),
            "The release does not allow this dtype on the op.",
        ),
        FindingCode(
            "disallowed-value",
            ("blocker", "warning"),
            "The release does not allow this value of an attribute.",
        ),
        FindingCode(
            "graph-version", ("blocker", "warning"), "The graph's version numbers bar the release."
        ),
        FindingCode(
            "unknown-attribute",
            ("blocker", "warning"),
            "The release does not know an attribute. Older ones refuse it; newer ones ignore it.",
        ),
        FindingCode(
            "unknown-attribute-at-default",
            ("blocker", "warning", "info"),
            "The same, but the attribute is at its default or only a label. `convert --for` drops"
            " it.",
        ),
        FindingCode(
            "missing-hint-op",
            ("blocker", "warning"),
            "The release lacks an op that only tunes performance. `convert --for` drops it.",
        ),
        FindingCode(
            "xla-version",
            ("blocker",),
            "An `XlaCallModule` is newer or older than the release reads.",
        ),
        FindingCode(
            "xla-version-unknown",
            ("warning",),
            "An `XlaCallModule` holds a newer StableHLO, which the release may not read.",
        ),
        FindingCode(
            "xla-platform",
            ("blocker", "warning"),
            "An `XlaCallModule` was not exported for the CPU.",
        ),
        FindingCode(
            "missing-custom-call",
            ("blocker", "warning"),
            "A StableHLO program calls a kernel that stock TensorFlow lacks, such as LAPACK's.",
        ),
        FindingCode(
            "platform-kernel",
            ("blocker", "warning"),
            "A StableHLO program calls a kernel for one kind of GPU, or for TPUs.",
        ),
        FindingCode(
            "payload-unread",
            ("blocker", "error", "warning", "info"),
            "A StableHLO program is not opened: info without jaxlib, a blocker of `check` if it "
            "is damaged, and an error of the gate if the weights are in it.",
        ),
        FindingCode(
            "no-cpu-kernel",
            ("blocker", "warning"),
            "The op loads, but has no CPU kernel for its dtypes.",
        ),
        FindingCode(
            "no-kernel",
            ("blocker", "warning"),
            "The op loads, but has a kernel for its dtypes on neither a CPU nor a GPU.",
        ),
        FindingCode(
            "channels-first",
            ("blocker", "warning"),
            "The op loads, but on a CPU only oneDNN runs this layout.",
        ),
        FindingCode(
            "python-callback",
            ("blocker", "warning"),
            "The op loads, but its Python code is not in the export.",
        ),
        FindingCode(
            "chunked-model", ("blocker", "warning"), "The TensorFlow wheels cannot read `.cpb`."
        ),
        FindingCode(
            "loaders-disagree",
            ("error", "warning"),
            "Two loaders give different results, or the usual one does not run the model.",
        ),
        FindingCode(
            "trial-failed", ("blocker",), "With `--confirm`, the real loader or converter failed."
        ),
        FindingCode(
            "signature-not-tried",
            ("warning",),
            "With `--confirm`, no inputs could be made up for a signature.",
        ),
    ),
    "Serving": (
        FindingCode("not-a-saved-model", ("blocker",), "The model is not a SavedModel folder."),
        FindingCode("no-serve-tag", ("blocker",), "No meta graph has the tag set `serve`."),
        FindingCode(
            "no-default-signature",
            ("info",),
            "There is no `serving_default`, so requests must name a signature.",
        ),
        FindingCode(
            "no-version-folder", ("warning",), "The folder's name is not a version number."
        ),
        FindingCode(
            "tables-not-initialized", ("blocker", "warning"), "No init op fills the lookup tables."
        ),
        FindingCode(
            "pinned-device",
            ("blocker", "warning"),
            "Nodes are pinned to a device that the target lacks, or may lack.",
        ),
        FindingCode(
            "composite-tensor",
            ("warning",),
            "A signature has a sparse or ragged tensor, which Predict cannot carry.",
        ),
        FindingCode(
            "linked-op",
            ("warning", "info"),
            "The server links in the op's library. A warning if only a later version has it.",
        ),
        FindingCode(
            "xla-disabled",
            ("blocker",),
            "A signature needs XLA, which the stock server switches off.",
        ),
        FindingCode(
            "random-op",
            ("warning",),
            "A signature reaches a random op, so equal requests may differ.",
        ),
        FindingCode(
            "training-mode",
            ("warning",),
            "A signature or frozen graph has batch normalization in training mode, fused or not.",
        ),
        FindingCode(
            "batchable",
            ("info",),
            "The shapes prove that each output has a row for each row of input.",
        ),
        FindingCode(
            "not-batchable",
            ("info",),
            "A first dimension is fixed, rows are added or lost, or an op works across them.",
        ),
        FindingCode(
            "batching-unknown", ("info",), "An output's rows do not follow from the shapes."
        ),
        FindingCode("warmup-valid", ("info",), "The warmup file fits the signatures."),
        FindingCode(
            "bad-warmup", ("blocker",), "The warmup file would stop the model from loading."
        ),
    ),
    "Converters": (
        FindingCode(
            "needs-fallback",
            ("warning",),
            "The op needs the Flex delegate or onnxruntime-extensions.",
        ),
        FindingCode("unsupported-op", ("blocker",), "The converter does not support the op."),
        FindingCode(
            "support-unknown",
            ("warning",),
            "The tables do not say whether the converter supports the op.",
        ),
    ),
    "Freezing, OpenCV and running": (
        FindingCode("not-frozen", ("blocker",), "OpenCV reads only a binary, frozen GraphDef."),
        FindingCode("opencv-refuses", ("blocker",), "OpenCV has the op, but not in this form."),
        FindingCode(
            "opencv-misreads", ("warning",), "OpenCV runs the node, but likely computes otherwise."
        ),
        FindingCode(
            "opencv-differs", ("warning",), "In a trial, OpenCV's output was not TensorFlow's."
        ),
        FindingCode(
            "sizes-changed",
            ("warning",),
            "An input was frozen with a size, other than its batch, that the export fixed.",
        ),
        FindingCode("random-ops-remain", ("warning",), "The frozen graph draws random numbers."),
        FindingCode(
            "fetch-did-not-run", ("warning",), "The branch or loop of a fetched tensor did not run."
        ),
        FindingCode(
            "compiled-by-xla", ("warning",), "`profile` cannot time the layers that XLA compiles."
        ),
    ),
    "Audit": (
        FindingCode(
            "reads-files", ("high", "medium", "low"), "An op or a Keras layer can read files."
        ),
        FindingCode("writes-files", ("high",), "An op can write files."),
        FindingCode("uses-network", ("high",), "An op can use the network."),
        FindingCode("runs-python", ("high",), "An op can call Python code."),
        FindingCode(
            "host-transfer", ("medium",), "A StableHLO program exchanges data with its host."
        ),
        FindingCode(
            "calls-tensorflow",
            ("low", "warning"),
            "A StableHLO program calls a function of the graph, which XLA must then compile.",
        ),
        FindingCode(
            "custom-call", ("low",), "A StableHLO program calls a kernel of jaxlib or of a library."
        ),
        FindingCode("keras-lambda", ("high",), "A Keras layer, such as Lambda, holds Python code."),
        FindingCode(
            "asset-outside-model", ("high", "warning"), "An asset's path leaves the model's folder."
        ),
        FindingCode(
            "opaque-payload",
            ("high", "medium"),
            "An op runs a program that is not inspected. High for `DatasetFromGraph`, whose "
            "program can hold any op.",
        ),
    ),
    "Keras and TFLite files": (
        FindingCode("float-island", ("info",), "Some ops of an integer model compute in floats."),
        FindingCode(
            "flex-op", ("warning",), "The op is TensorFlow's, and needs the Flex delegate."
        ),
        FindingCode(
            "inputs-clipped",
            ("warning",),
            "In a run, over 1% of an input's values lay outside its quantized range.",
        ),
        FindingCode("missing-weights", ("error",), "A layer's weights are not in the file."),
        FindingCode(
            "graph-not-stored", ("info",), "A subclassed model's file has weights, but no graph."
        ),
        FindingCode(
            "shared-layers-copied",
            ("info",),
            "An `.h5` file has a copy of a shared layer in each nested model.",
        ),
        FindingCode("hdf5-link", ("high",), "An HDF5 link or dataset may lead to another file."),
        FindingCode(
            "keras-import",
            ("high",),
            "Loading it imports or calls something that is no part of a model.",
        ),
        FindingCode(
            "keras-custom-class", ("medium",), "A class or function is from outside Keras."
        ),
    ),
    "Diff": (
        FindingCode("signature-added", ("info",), "A signature is new."),
        FindingCode("signature-removed", ("breaking",), "A signature is gone."),
        FindingCode(
            "method-changed",
            ("breaking", "info"),
            "A signature has another method. Breaking if the old one was not Predict.",
        ),
        FindingCode("tag-set-added", ("info",), "A tag set is new."),
        FindingCode("tag-set-removed", ("breaking",), "A tag set is gone."),
        FindingCode("input-added", ("breaking",), "A signature has a new input."),
        FindingCode("input-removed", ("breaking",), "An input is gone."),
        FindingCode(
            "input-changed",
            ("breaking", "info"),
            "An input has another type. Breaking unless its shape only widens.",
        ),
        FindingCode("output-added", ("info",), "A signature has a new output."),
        FindingCode("output-removed", ("breaking",), "An output is gone."),
        FindingCode(
            "output-changed",
            ("breaking", "info"),
            "An output has another type. Breaking unless its shape only narrows.",
        ),
        FindingCode(
            "feature-added",
            ("breaking", "info"),
            "A `tf.Example` feature is new. Breaking if it is required.",
        ),
        FindingCode("feature-removed", ("info",), "A feature is no longer read."),
        FindingCode(
            "feature-changed",
            ("breaking", "info"),
            "A feature is parsed differently. Breaking for another dtype or a stricter dense "
            "feature.",
        ),
        FindingCode("asset-added", ("info",), "An asset file is new."),
        FindingCode("asset-removed", ("info",), "An asset file is gone."),
        FindingCode(
            "asset-changed",
            ("warning", "info"),
            "An asset file has other content. If it fills a table, graded as `table-changed`.",
        ),
        FindingCode(
            "table-changed",
            ("warning", "info"),
            "A lookup table has other entries. A warning unless keys were only added.",
        ),
        FindingCode("outputs-swapped", ("breaking",), "Outputs give each other's values."),
        FindingCode("frozen", ("info",), "The variables of one model are constants in the other."),
        FindingCode("function-removed", ("warning",), "A saved function is gone."),
        FindingCode(
            "graph-changed",
            ("info",),
            "Something beside the signatures' nodes changed, such as another meta graph, the "
            "init op or a saved function.",
        ),
        FindingCode(
            "unread-values", ("error",), "Some values cannot be read, so they were not compared."
        ),
    ),
    "Gate": (
        FindingCode("step-failed", ("error",), "A step could not run. This cannot be waived."),
        FindingCode("over-budget", ("error",), "Parameters, FLOPs or bytes pass their budget."),
        FindingCode("drift", ("error",), "An output does not match the base's."),
        FindingCode("nan-output", ("error",), "An output of the new model has NaN or Inf."),
        FindingCode(
            "drift-not-measured",
            ("warning",),
            "The policy has inputs but there is no base, or tolerances but no inputs.",
        ),
        FindingCode("unused-waiver", ("warning",), "A waiver matches no finding."),
    ),
}

CODES = {row.code: row for rows in GROUPS.values() for row in rows}
