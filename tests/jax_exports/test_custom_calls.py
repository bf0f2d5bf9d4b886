"""What `check` and `audit` say of the calls that leave a program."""

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tests.findings.recipes import program
from tests.graphs import call_signature, codes
from tests.programs import calling


def graded(result):
    return {(finding.code, finding.severity) for finding in result.findings}


def runs(path):
    try:
        call_signature(path, x=np.eye(4, dtype="float32"))
    except tf.errors.OpError:
        return False
    return True


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lapack", {("missing-custom-call", "blocker")}),
        ("both", {("missing-custom-call", "blocker")}),
        ("own_kernel", {("missing-custom-call", "blocker")}),
        ("cusolver", {("xla-platform", "blocker")}),
        ("calls_back", {("calls-tensorflow", "warning")}),
        ("either", set()),
        ("sharded", set()),
        ("looks_up", set()),
    ],
)
def test_check_has_a_finding_exactly_where_tensorflow_fails(exported, jax_zoo, name, expected):
    assert graded(exported(name).check("tf:2.22", device="cpu")) == expected
    assert runs(jax_zoo / name) == (not expected)


@pytest.mark.parametrize("name", ["cnn_variables", "rnn_keras", "every_step", "sharded"])
def test_a_program_that_only_computes_has_no_audit_finding(exported, name):
    assert codes(exported(name).audit()) == set()


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("xla_python_cpu_callback", ("runs-python", "high")),
        ("xla_ffi_python_gpu_callback", ("runs-python", "high")),
        ("tpu_custom_call", ("opaque-payload", "medium")),
        ("mhlo.my_kernel", ("custom-call", "low")),
        ("lapack_sgeqrf_ffi", ("custom-call", "low")),
    ],
)
def test_the_audit_names_the_target(tmp_path, target, expected):
    found = tb_modelview.open(program(calling, target)(tmp_path)).audit()
    assert graded(found) == {expected}
    assert target in found.findings[0].message


def test_a_host_callback_blocks_every_release(tmp_path):
    model = tb_modelview.open(program(calling, "xla_ffi_python_cpu_callback")(tmp_path))
    assert ("python-callback", "blocker") in graded(model.check("tf:2.22"))
