"""Write TFLite's schema as a table, from the accessors that flatc generated for LiteRT.

Usage: python -m tools.make_tflite_schema
"""

import gzip
import inspect
import json
import re
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as generated

OUT = Path(__file__).parents[1] / "tb_modelview/formats/tflite/schema.json.gz"
# The accessors give an enum as a bare number, so these say which it is.
ENUMS = {
    "TensorType": """Tensor.type VariantSubType.type output_type in_data_type out_data_type out_type
        idx_out_type key_dtype value_dtype quantized_bias_type""",
    "ActivationFunctionType": "fused_activation_function",
    "Padding": "Conv2DOptions.padding Conv3DOptions.padding DepthwiseConv2DOptions.padding "
    "Pool2DOptions.padding TransposeConvOptions.padding",
    "CombinerType": "combiner",
    "FullyConnectedOptionsWeightsFormat": "weights_format",
    "LSHProjectionType": "LSHProjectionOptions.type",
    "LSTMKernelType": "kernel_type",
    "MirrorPadMode": "MirrorPadOptions.mode",
    "DimensionType": "DimensionMetadata.format",
    "ReduceWindowFunction": "reduce_function",
    "RngAlgorithm": "algorithm",
    "StablehloComparisonDirection": "comparison_direction",
    "StablehloComparisonType": "compare_type",
}
UNIONS = {
    "builtin_options": "BuiltinOptions",
    "builtin_options2": "BuiltinOptions2",
    "details": "QuantizationDetails",
    "array_segments": "SparseIndexVector",
    "array_indices": "SparseIndexVector",
}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def members(enum: str) -> dict[int, str]:
    found = vars(getattr(generated, enum)).items()
    return {number: name for name, number in found if not name.startswith("_")}


def field(table: str, accessor: str, source: str) -> dict[str, Any]:
    name = snake_case(accessor)
    slot = int(re.findall(r"Offset\((\d+)\)", source)[0])
    found: dict[str, Any] = {"name": name, "slot": slot, "is_vector": "(self, j)" in source}
    if "_tab.Union(" in source:
        return found | {"type": "union", "of": UNIONS[name]}
    if inner := re.search(r"obj = (\w+)\(\)", source):
        return found | {"type": "table", "of": inner[1]}
    if "_tab.String(" in source:
        return found | {"type": "string"}
    found["type"] = re.findall(r"_tab\.Get\(flatbuffers\.number_types\.(\w+)Flags", source)[0]
    if not found["is_vector"]:
        found["default"] = json.loads(source.split()[-1].lower())
    for enum, fields in ENUMS.items():
        if {name, f"{table}.{name}"} & set(fields.split()):
            found["of"] = enum
    return found


def main() -> None:
    source = inspect.getsource(generated)
    tables = {}
    for table, body in re.findall(
        r"^class (\w+)\(object\):\n    __slots__(.*?)^def ", source, re.S | re.M
    ):
        accessors = re.findall(rf"^def {table}Add(\w+)\(", source, re.M)
        methods = dict(re.findall(r"^    def (\w+)(\(.*?)\n$", body, re.S | re.M))
        tables[table] = [field(table, name, methods[name]) for name in accessors]
    enums = {name: members(name) for name in (*ENUMS, *UNIONS.values(), "BuiltinOperator")}
    text = json.dumps({"tables": tables, "enums": enums}, sort_keys=True)
    OUT.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
