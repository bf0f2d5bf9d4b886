"""Every name that a command prints is taken by every command that takes a name."""

import functools
import re
import shutil

import numpy as np
import pytest

import tb_modelview
from tb_modelview.errors import NotFound, Refused
from tb_modelview.formats import schema
from tb_modelview.formats.text.codec import parse_text
from tb_modelview.operations import freeze, run
from tests.analysis.naming.models import ROWS, Generated
from tests.graphs import run_graph
from tests.server.conftest import Routes

SEEDS = range(2)
ZOO_MODELS = ["branching", "network/1", "classic/export", "vocabulary", "ragged"]
# Any other refusal knows the name, and says why what it names cannot be used in that way.
NOT_UNDERSTOOD = re.compile(r'^No \w+ "')


class Started(Exception):
    """Everything was accepted, and TensorFlow would now be started."""


@pytest.fixture(scope="module")
def logdir(tmp_path_factory, zoo):
    folder = tmp_path_factory.mktemp("names")
    for seed in SEEDS:
        Generated(seed).save(folder / f"seed{seed}")
    for name in ZOO_MODELS:
        shutil.copytree(zoo / name, folder / name)
    tb_modelview.open(folder / "seed0").freeze(folder / "frozen.pb", verify=False)
    return folder


@pytest.fixture(scope="module")
def routes(logdir):
    return Routes(logdir)


def qualified(name, function):
    return f"{name}@{function}" if function else name


def printed_names(model, boxes):
    """Each name, with the stored node that the printing command says it is, if it says."""
    names = dict.fromkeys(boxes)
    for usage in model.signatures().signatures[:1]:
        for key, spec in (usage.signature.inputs | usage.signature.outputs).items():
            names |= dict.fromkeys([key, spec.name or key])
            names |= dict.fromkeys(f"{key}/{role}" for role in spec.components or ())
    weights, cost = model.weights(), model.cost()
    for weight in weights.tensors:
        names |= dict.fromkeys([weight.key, weight.name])
        names |= {node: node for node in (*weight.nodes, *weight.used_by)}
    names |= {table.node: table.node for table in weights.lookup_tables}
    names |= dict.fromkeys(name for row in cost.layers for name in (row.name, row.path))
    names |= {name: row.node for row in cost.by_node for name in (row.name, row.node)}
    for result in (model.inspect(), model.audit(), model.check("tflite"), cost):
        names |= {node: node for finding in result.findings for node in finding.nodes}
    for row in model.nodes().nodes:
        names |= dict.fromkeys(qualified(name, row.function) for name in row.inputs)
        names[qualified(row.name, row.function)] = qualified(row.name, row.function)
    for row in model.tensors().tensors:
        names.setdefault(qualified(row.name, row.function))
    return names


def drawn_boxes(routes, path):
    hits = routes("graph_search", model=path, search="/./")["hits"]
    return [hit["id"] for hit in hits]


def outcome(take, name):
    try:
        return take(name)
    except Started:
        return None
    except (NotFound, Refused) as refusal:
        assert not NOT_UNDERSTOOD.search(str(refusal)), f"{name}: {refusal}"
        return refusal


def stop(*_):
    raise Started


@pytest.mark.parametrize("path", [*(f"seed{seed}" for seed in SEEDS), *ZOO_MODELS, "frozen.pb"])
def test_every_printed_name_is_taken_everywhere(path, logdir, routes, tmp_path, monkeypatch):
    monkeypatch.setattr(freeze, "require_tensorflow", stop)
    monkeypatch.setattr(run, "runtime_for", stop)
    model, out = tb_modelview.open(logdir / path), tmp_path / "out.pb"
    takers = [
        lambda name: model.extract(out, outputs=[name], force=True),
        lambda name: model.extract(out, inputs=[name], outputs=[name], force=True),
        lambda name: model.freeze(out, outputs=[name], force=True),
        lambda name: model.run(fetch=[name]),
        lambda name: model.convert(out, to="meta_graph", outputs=[name], tags="serve", force=True),
        model.weight,
    ]
    names = printed_names(model, drawn_boxes(routes, path))
    assert len(names) > 30
    plain = {row.name for row in model.cost().by_node if re.search(r"_op\d(_\d+)*$", row.name)}
    for name, origin in names.items():
        text = outcome(model.text, name)
        if origin is not None:
            stored = parse_text(text.encode(), schema.NodeDef, name)
            assert stored.name == origin.partition("@")[0], name
        if not isinstance(text, Exception):
            assert routes("graph_locate", model=path, node=name)["box"], name
        refusals = [outcome(take, name) for take in takers]
        if name in plain:
            assert not any(isinstance(found, Exception) for found in refusals[:-1]), refusals


@pytest.mark.parametrize("seed", SEEDS)
def test_a_printed_name_fetches_what_eager_tensorflow_computes_there(seed, logdir):
    model, expected = tb_modelview.open(logdir / f"seed{seed}"), Generated(seed).eager_values()
    rows = [row for row in model.cost().by_node if re.search(r"_op\d(_\d+)*$", row.name)]
    tensors = [(row, port) for row in rows for port in range(2 if row.ops == ("Split",) else 1)]
    arrays = model.run({"x": ROWS}, fetch=[f"{row.name}:{port}" for row, port in tensors]).arrays
    for (op, port), values in expected.items():
        names = [f"{row.name}:{p}" for row, p in tensors if p == port and f"/{op}@" in row.node]
        assert len(names) == len(values), op
        np.testing.assert_allclose([arrays[name] for name in names], values, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_freeze_cuts_between_inner_tensors(seed, logdir, tmp_path):
    model, expected = tb_modelview.open(logdir / f"seed{seed}"), Generated(seed).eager_values()
    rows = [r for r in model.cost().by_node if r.ops != ("Split",) and re.search(r"_op\d@", r.node)]
    first, last = (re.search(r"(\w+)@", row.node)[1] for row in (rows[0], rows[-1]))
    frozen = model.freeze(
        tmp_path / "part.pb", inputs=[f"begin={rows[0].name}"], outputs=[f"end={rows[-1].name}"]
    )
    assert frozen.verified
    assert (frozen.inputs, frozen.outputs) == ({"begin": "begin:0"}, {"end": "end:0"})
    call = functools.partial(run_graph, (tmp_path / "part.pb").read_bytes(), "end:0")
    found = call({"begin:0": expected[first, 0][0]})
    np.testing.assert_allclose(found, expected[last, 0][-1], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_link_from_cost_lands_on_that_very_node(seed, logdir, routes):
    path = f"seed{seed}"
    for signature in ("serving_default", "side"):
        cost = routes("cost", model=path, signature=signature)
        for row in cost["by_node"] + cost["layers"]:
            found = routes("graph_locate", model=path, signature=signature, node=row["path"])
            assert found["subject"]["signature"] == signature
            assert found["box"].startswith(row["path"])
            assert row["path"].endswith("/") or found["box"] == row["path"]
