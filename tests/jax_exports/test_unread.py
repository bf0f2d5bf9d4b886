"""A program that cannot be opened stays a closed box, with a finding that says why."""

import sys

import pytest

import tb_modelview
from tb_modelview import limits
from tb_modelview.formats.stablehlo.program import Program
from tb_modelview.runtime.stablehlo import decoding
from tests.findings.recipes import graph, program
from tests.graphs import codes
from tests.programs import call, calling, payload, stamped

CHILD = """
import os, time
from tb_modelview.runtime.stablehlo import child
answer = child._answer
child._answer = lambda payload: {fault} if b"fatal" in payload else answer(payload)
child.main()
"""


@pytest.fixture
def without_jaxlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxlib", None)


@pytest.fixture
def child_that(monkeypatch):
    """It does so on a payload with the word "fatal"."""

    def replace(fault):
        command = [sys.executable, "-c", CHILD.format(fault=fault)]
        monkeypatch.setattr(decoding, "python_running", lambda _: command)

    return replace


def closed(path):
    """The finding of a model whose answers all say that they lack something."""
    model = tb_modelview.open(path)
    ops = model.ops()
    assert ops.stablehlo_op_counts is None
    assert ops.op_counts["XlaCallModule"] == 1
    assert not model.cost().complete
    assert "opaque-payload" in codes(model.audit())
    (finding,) = ops.findings
    assert finding.code == "payload-unread"
    return finding


def test_without_jaxlib_it_says_what_to_install(jax_zoo, truth, without_jaxlib):
    finding = closed(jax_zoo / "cnn_variables")
    assert finding.severity == "info"
    assert "[jax]" in finding.next_step
    counts = [
        tb_modelview.open(jax_zoo / name).weights().parameter_count
        for name in ("cnn_variables", "cnn_baked")
    ]
    assert counts == [truth["networks"]["cnn_variables"]["parameters"], None]


def test_without_jaxlib_a_diff_and_the_gate_still_decide(jax_zoo, without_jaxlib):
    assert tb_modelview.diff(jax_zoo / "first", jax_zoo / "moved").identical
    assert not tb_modelview.diff(jax_zoo / "first", jax_zoo / "dilated").identical
    assert tb_modelview.gate(jax_zoo / "first").passed


@pytest.mark.parametrize(
    "make",
    [lambda: b"", lambda: payload()[:40], lambda: payload().replace(b"main", b"mail")],
    ids=["empty", "cut", "no main"],
)
def test_a_damaged_program_blocks(tmp_path, make):
    path = program(make)(tmp_path)
    assert "again" in closed(path).next_step
    found = tb_modelview.open(path).check("tf:2.22").findings
    assert ("payload-unread", "blocker") in {(f.code, f.severity) for f in found}


def test_a_newer_program_asks_for_a_newer_jaxlib(tmp_path):
    finding = closed(program(lambda: stamped(payload(), "9.1.0"))(tmp_path))
    assert "StableHLO 9.1.0" in finding.message
    assert finding.next_step == "Install a newer jaxlib."


def test_the_gate_fails_on_baked_weights_that_jaxlib_could_not_read(tmp_path):
    verdict = tb_modelview.gate(program(lambda: stamped(payload(), "9.1.0"))(tmp_path))
    assert not next(step for step in verdict.steps if step.name == "weights").passed


def test_a_crash_costs_only_the_payload_that_caused_it(child_that):
    child_that("os.abort()")
    before, fatal, after = decoding.decode([payload(), calling("fatal"), calling("other")])
    assert "crashed" in fatal.reason
    assert isinstance(before, Program)
    assert after.op_counts == {"stablehlo.custom_call": 1}


def test_a_hang_ends_at_the_limit(child_that, monkeypatch, tmp_path):
    child_that("time.sleep(600)")
    monkeypatch.setattr(limits, "DECODING_SECONDS", 1)
    assert "more than 1 s" in closed(program(calling, "fatal")(tmp_path)).message


def test_one_closed_program_leaves_the_other_open(tmp_path):
    path = graph(call(payload(), "first"), call(payload()[:40], "y", "first"))(tmp_path)
    model = tb_modelview.open(path)
    assert model.ops().stablehlo_op_counts is None
    assert [row.op for row in model.nodes(search="stablehlo.").nodes] == ["stablehlo.tanh"]


def test_each_payload_is_decoded_once_for_all_questions(jax_zoo, monkeypatch):
    sent, real = [], decoding.write_piece
    monkeypatch.setattr(decoding, "write_piece", lambda to, it: sent.append(it) or real(to, it))
    model = tb_modelview.open(jax_zoo / "cnn_keras")
    for question in (model.summary, model.ops, model.audit, model.weights, model.cost):
        question()
    assert len(sent) == len(set(sent)) > 0
