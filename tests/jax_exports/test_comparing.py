import pytest

import tb_modelview
from tests.findings.recipes import program
from tests.programs import payload

PRODUCT = """
    %w = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
    %m = stablehlo.broadcast_in_dim %w, dims = [1] : (tensor<4xf32>) -> tensor<4x4xf32>
    %p = stablehlo.dot_general %x, %m, contracting_dims = [1] x [0] : (T, tensor<4x4xf32>) -> T
    %y = stablehlo.subtract %p, %x : T
"""


def test_paths_and_line_numbers_do_not_count(exported):
    assert tb_modelview.diff(exported("first"), exported("moved")).identical


def test_the_changed_layer_is_named(exported):
    found = tb_modelview.diff(exported("moved"), exported("dilated"))
    assert not found.identical
    assert [layer.name for layer in found.changed_layers] == ["stem"]


def test_a_new_layer_is_named_although_it_renumbers_the_variables(exported):
    found = tb_modelview.diff(exported("first"), exported("deeper"))
    assert [(layer.name, layer.status) for layer in found.changed_layers] == [("Dense_0", "added")]
    assert {weight.status for weight in found.weights} == {"new"}


def test_a_renamed_module_is_no_change_of_structure(exported):
    found = tb_modelview.diff(exported("first"), exported("renamed"))
    assert found.nodes == ()
    assert "another order" in found.findings[0].message


@pytest.mark.parametrize(
    "change",
    [
        ("4.0", "4.5"),
        ("dims = [1] :", "dims = [0] :"),
        ("[1] x [0]", "[1] x [1]"),
        ("%p, %x", "%x, %p"),
        ("subtract", "add"),
    ],
    ids=lambda change: change[1],
)
def test_each_change_to_a_program_counts(tmp_path, change):
    paths = []
    for name, text in (("old", PRODUCT), ("new", PRODUCT.replace(*change))):
        (tmp_path / name).mkdir()
        paths.append(program(payload, text)(tmp_path / name))
    assert not tb_modelview.diff(*paths).identical
