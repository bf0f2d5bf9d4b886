"""The overview of a model, in a notebook too."""

import subprocess
import sys

import tb_modelview
from tests.graphs import (
    node,
    source,
    write_graph,
)


def test_a_notebook_shows_names_as_text(tmp_path):
    html = tb_modelview.open(
        write_graph(tmp_path / "a.pb", source("<b>x"), node("y", "Neg", "<b>x"))
    )._repr_html_()
    assert "&lt;b&gt;x" in html
    assert "float32[?, 4]" in html


def test_viewing_never_imports_tensorflow(zoo):
    questions = (
        "m.inspect(), m.signatures(), m.weights(stats=True), m.cost(), m.check('tflite'), m.audit()"
    )
    code = (
        "import sys, tb_modelview; m = tb_modelview.open(sys.argv[1]); "
        f"{questions}; print('tensorflow' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code, zoo / "recurrent"], text=True)
        == "False\n"
    )
