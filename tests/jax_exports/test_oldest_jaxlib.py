"""The oldest jaxlib that is supported, which is the newest that Python 3.10 has."""

import ast
import sys

import pytest

from benchmarks.accuracy.programs.versions import OLDER, printed, with_jaxlib
from tests.graphs import source, write_graph
from tests.programs import call, payload

REAL = "[1.0, 0.5, -2.0]"
CONSTANTS = {
    **dict.fromkeys(["bf16", "f16", "f32", "f64", "f8E4M3FN", "f8E5M2"], REAL),
    **dict.fromkeys(["i4", "i8", "i32", "ui4", "ui16", "ui64"], "[1, 0, 3]"),
    "i1": "[true, false, true]",
    **dict.fromkeys(["complex<f32>", "complex<f64>"], "[(1.0, 2.0), (0.5, 0.0), (-2.0, 1.0)]"),
}
_VALUES = """
import sys, tb_modelview
from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.formats.values import constant_values
from tb_modelview.model.programs.opened import opened
meta = opened(tb_modelview.open(sys.argv[1])._meta)
for node in meta.graph.constants():
    values = constant_values(constant_tensor(node), meta.model.source)
    print(values.whole().astype(complex).tolist())
"""


@pytest.mark.parametrize("jaxlib", ["installed", "oldest"])
def test_constants_of_every_type_are_read(tmp_path, jaxlib):
    lines = [
        f"%c{place} = stablehlo.constant dense<{values}> : tensor<3x{kind}>"
        for place, (kind, values) in enumerate(CONSTANTS.items())
    ]
    module = payload("\n".join([*lines, "%y = stablehlo.tanh %x : T"]))
    write_graph(tmp_path / "a.pb", source(), call(module))
    python = with_jaxlib(OLDER[0]) if jaxlib == "oldest" else sys.executable
    wanted = [[1, 0.5, -2]] * 6 + [[1, 0, 3]] * 6 + [[1, 0, 1]] + [[1 + 2j, 0.5, -2 + 1j]] * 2
    assert list(map(ast.literal_eval, printed(python, _VALUES, tmp_path / "a.pb"))) == wanted
