import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import tb_modelview
from tests.findings.recipes import export
from tests.graphs import codes, constant, node, source, write_graph

WAIVER = '[[waive]]\ncode = "{}"\nreason = "Agreed with the <app> team."\n'


@pytest.fixture
def policy(tmp_path):
    def write(text):
        (tmp_path / "rules").mkdir(exist_ok=True)
        path = tmp_path / "rules/gate.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def scaled(folder, values, name="w"):
    return export(constant(name, values), node("y", "Mul", "x", name))(folder)


def test_a_sound_model_passes_without_a_policy_and_without_tensorflow(zoo, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    gate = tb_modelview.gate(zoo / "network/3", base=zoo / "network/1")
    names = [step.name for step in gate.steps]
    assert names == ["files", "audit", "weights", "target tf:latest", "changes"]
    assert (gate.passed, gate.findings, gate.waived) == (True, (), ())
    assert "retrained" in gate.changes[0]


def test_each_default_step_can_fail_it(zoo, copy_of, tmp_path):
    def failed(new, base=None):
        gate = tb_modelview.gate(new, base=base)
        assert not gate.passed
        return {step.name for step in gate.steps if not step.passed}

    assert failed(zoo / "file_writer") == {"audit"}
    assert failed(scaled(tmp_path, [1, np.nan, 1, 1])) == {"weights"}
    assert failed(export(node("y", "Mystery", "x"), name="2")(tmp_path)) == {"target tf:latest"}
    assert failed(zoo / "network/5", zoo / "network/1") == {"changes"}
    damaged = copy_of("affine")
    next(damaged.glob("variables/*.data-*")).unlink()
    assert failed(damaged) == {"files", "weights", "target tf:latest"}
    assert failed(zoo / "affine", damaged) == {"changes"}


def test_a_budget_is_inclusive(zoo, policy):
    model = tb_modelview.open(zoo / "affine")
    figures = {
        "max_parameters": model.weights().parameter_count,
        "max_flops": model.cost().flops,
        "max_bytes": sum(f.stat().st_size for f in (zoo / "affine").rglob("*") if f.is_file()),
    }
    for key, figure in figures.items():
        assert tb_modelview.gate(model, policy=policy(f"{key} = {figure}")).passed
        over = tb_modelview.gate(model, policy=policy(f"{key} = {figure - 1}.0"))
        assert (over.passed, codes(over)) == (False, {"over-budget"})


def test_a_waiver_is_listed_and_one_without_a_match_is_a_warning(zoo, policy, cli):
    rules = "max_parameters = 1\n" + WAIVER.format("over-budget") + WAIVER.format("over-budgets")
    result = cli("gate", zoo / "affine", "--policy", policy(rules), "--json").json
    assert [(f["code"], f["reason"]) for f in result["waived"]] == [
        ("over-budget", "Agreed with the <app> team.")
    ]
    assert [(f["code"], f["severity"]) for f in result["findings"]] == [
        ("unused-waiver", "warning")
    ]
    cli("gate", zoo / "affine", "--policy", policy("fail_on_warning = true\n" + rules), status=1)


def test_paths_are_relative_to_the_policy_and_a_step_that_cannot_run_fails(zoo, policy):
    path = policy('targets = ["oplist:ops.pbtxt"]\ninputs = "rows.npz"')
    gate = tb_modelview.gate(zoo / "affine", base=zoo / "affine", policy=path)
    assert [(f.code, f.steps[0].split()[0]) for f in gate.findings] == [
        ("step-failed", "target"),
        ("step-failed", "drift"),
    ]
    assert all(str(path.parent) in finding.message for finding in gate.findings)
    assert not gate.passed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_params = 3", 'The nearest is "max_parameters"'),
        ("max_flops = true", "a number"),
        ("max_bytes = nan", "a number"),
        ('targets = "tflite"', "a list"),
        ('targets = ["tflight"]', 'No target "tflight"'),
        ('[[waive]]\ncode = "drift"\nreason = " "', 'needs a "reason"'),
        ('[[waive]]\ncode = "drift"\nreson = "x"', 'The nearest is "reason"'),
        (WAIVER.format("drift") + "atol = 1", "Move it up"),
        (WAIVER.format("step-failed"), "cannot be waived"),
        ("input_shapes = { x = [1] }", "no effect"),
        ("atol = ", "not valid TOML"),
        ("atol = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(zoo, policy, cli, text, cause):
    assert cause in cli("gate", zoo / "affine", "--policy", policy(text), status=2).err


def test_a_policy_as_windows_saves_it_means_the_same(zoo, policy):
    text = "\ufeff# Budgets\r\nmax_parameters = 1\r\n"
    assert codes(tb_modelview.gate(zoo / "affine", policy=policy(text))) == {"over-budget"}


def test_names_from_the_model_stay_text_in_every_format(tmp_path, policy, cli):
    model = scaled(tmp_path, [1, np.nan, 1, 1], "<img>|@all\x1b\uffff")
    arguments = "gate", model, "--policy", policy("max_bytes = 1\n" + WAIVER.format("over-budget"))
    markdown = cli(*arguments, "--format", "markdown", status=1).out
    assert markdown.startswith("## Gate failed")
    assert r"\<img\>\|@&#8203;all" in markdown
    suite = ElementTree.fromstring(cli(*arguments, "--format", "junit", status=1).out)[0]
    failure, _illegal_name = suite.iter("failure")
    assert (suite.get("tests"), suite.get("failures")) == ("5", "2")
    assert (failure.get("type"), "<img>" in failure.text) == ("nan-weights", True)
    assert "Agreed with the <app> team." in "".join(suite.itertext())
    assert "\x1b" not in cli(*arguments, status=1).out


def test_an_option_for_running_is_refused_without_inputs(zoo, cli):
    assert "no effect: trust" in cli("gate", zoo / "affine", "--trust", status=2).err


@pytest.mark.parametrize(
    ("value", "op", "passed"),
    [([np.nan], "Mul", False), (np.nan, "Mul", False), (np.nan, "Equal", True)],
)
def test_a_single_nan_fails_if_it_is_computed_with(tmp_path, value, op, passed):
    graph = write_graph(
        tmp_path / "graph.pb", source(), constant("k", value), node("y", op, "x", "k")
    )
    assert tb_modelview.gate(graph).passed == passed


def test_a_missing_vocabulary_fails_it_with_no_target_too(copy_of, policy):
    model = copy_of("vocabulary")
    (model / "assets/vocabulary.txt").unlink()
    assert not tb_modelview.gate(model, policy=policy("targets = []")).passed
