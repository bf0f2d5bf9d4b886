"""Ops that reach beyond the graph. To add one, add its name to a row."""

import re
from dataclasses import dataclass, replace

from tb_modelview.findings import Severity
from tb_modelview.model import op_groups as groups

_PATH_INPUTS = (
    *("filename", "filenames", "pattern", "patterns", "prefix", "file_pattern", "path", "logdir"),
    *("checkpoint_prefixes", "destination_prefix", "basename", "ckpt_path"),
    *("new_vocab_file", "old_vocab_file"),
)
DISTRUST = "Do not load or run the model unless you trust its maker."


@dataclass(frozen=True, kw_only=True)
class Risk:
    code: str
    severity: Severity
    does: str
    path_inputs: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()  # worth showing
    next_step: str = DISTRUST


_PATH_ATTRIBUTES = (
    *("output_stream", "debug_urls", "path", "output_file_path", "log_dir_path", "file_name"),
    *("filename", "memory_region_name", "file_pattern", "vocab_file"),
)
_WRITES = Risk(
    code="writes-files",
    severity="high",
    does="write files",
    path_inputs=_PATH_INPUTS,
    attributes=_PATH_ATTRIBUTES,
)
_READS = Risk(
    code="reads-files",
    severity="high",
    does="read files",
    path_inputs=_PATH_INPUTS,
    attributes=_PATH_ATTRIBUTES,
)
_NETWORK = Risk(
    code="uses-network",
    severity="high",
    does="use the network",
    path_inputs=(),
    attributes=("debug_urls", "protocol"),
)
_PYTHON = Risk(
    code="runs-python",
    severity="high",
    does="call Python code",
    path_inputs=(),
    attributes=("token",),
)
OPAQUE = Risk(
    code="opaque-payload",
    severity="medium",
    does="run a program that is not inspected here",
    next_step="Get the model from a source that you trust.",
)

_ROWS: list[tuple[Risk, frozenset[str]]] = [
    (
        _WRITES,
        groups.SAVES
        | groups.ops("""
            WriteFile PrintV2 CreateSummaryFileWriter CreateSummaryDbWriter DatasetToTFRecord
            ExperimentalDatasetToTFRecord SaveDataset SaveDatasetV2 SnapshotDataset
            SnapshotDatasetV2 CacheDataset CacheDatasetV2 CalibrationStatisticsSaver DumpTensor
        """),
    ),
    (
        _READS,
        groups.RESTORES
        | groups.TABLE_FILES
        | groups.ops("""
            ReadFile MatchingFiles MatchingFilesDataset ExperimentalMatchingFilesDataset
            ImmutableConst
            TextLineDataset TFRecordDataset TFRecordDatasetV2 FixedLengthRecordDataset LoadDataset
            FixedLengthRecordDatasetV2 CSVDataset CSVDatasetV2 ExperimentalCSVDataset SqlDataset
            ExperimentalSqlDataset LMDBDataset ExperimentalLMDBDataset SnapshotDatasetReader
            SnapshotChunkDataset ListSnapshotChunksDataset ReaderRead ReaderReadV2 ReaderReadUpTo
            ReaderReadUpToV2 RecordInput GenerateVocabRemapping LoadAndRemapMatrix Skipgram
            FileSystemSetConfiguration DTensorRestoreV2 FixedUnigramCandidateSampler
        """),
    ),
    (
        _NETWORK,
        groups.ops("""
            Rpc TryRpc RpcCall RpcClient RpcServer RpcServerStart RpcServerRegister RemoteCall
            DataServiceDataset DataServiceDatasetV2 DataServiceDatasetV3 DataServiceDatasetV4
            RegisterDataset RegisterDatasetV2 DistributedSave DebugIdentity DebugIdentityV2
            DebugIdentityV3 DebugNanCount DebugNumericSummary Copy CopyHost
        """),
    ),
    (_PYTHON, groups.PYTHON_CALLBACKS),
    (
        OPAQUE,
        groups.ops("XlaCallModule XlaCustomCall XlaCustomCallV2 TRTEngineOp"),
    ),
    # Its program is a graph of any ops at all, and may come from a caller.
    (replace(OPAQUE, severity="high"), groups.ops("DatasetFromGraph")),
]
RISKS = {op: risk for risk, names in _ROWS for op in names}


def risk_of(op: str) -> Risk | None:
    """tensorflow-io's ops exist to reach files, databases and streams."""
    return RISKS.get(op) or (_NETWORK if re.match(r"IO>(?!Decode|Encode|Audio)", op) else None)
