import pytest

import tb_modelview
from tests.graphs import constant, dense_graph, node, source, write_graph


def versions(zoo, old, new, **options):
    return tb_modelview.diff(zoo / f"network/{old}", zoo / f"network/{new}", **options)


def test_exporting_twice_gives_no_difference_despite_generated_names(zoo):
    assert versions(zoo, 1, 2).identical


def test_retraining_gives_only_weights(zoo):
    diff = versions(zoo, 1, 3)
    (change,) = diff.weights
    assert (diff.nodes, diff.findings, change.status) == ((), (), "changed")
    assert change.largest_difference == pytest.approx(0.25)


def test_an_inserted_layer_is_the_only_change(zoo):
    diff = versions(zoo, 1, 4)
    assert [(change.status, change.op) for change in diff.nodes] == [("added", "LeakyRelu")]
    assert (diff.weights, diff.ops_added) == ((), ("LeakyRelu",))


def test_narrowing_an_input_breaks_callers_and_widening_does_not(zoo, cli):
    assert (versions(zoo, 1, 5).breaking, versions(zoo, 5, 1).breaking) == (True, False)
    cli("diff", zoo / "network/5", zoo / "network/1", "--fail-on", "breaking")
    cli("diff", zoo / "network/5", zoo / "network/1", "--fail-on", "any", status=1)
    markdown = cli(
        "diff",
        zoo / "network/1",
        zoo / "network/5",
        "--fail-on",
        "breaking",
        "--format",
        "markdown",
        status=1,
    )
    assert markdown.out.startswith("## Breaking changes")


@pytest.mark.parametrize(
    ("last", "detail"),
    [
        ([constant("k", 2), node("y", "Sub", "b", "a")], "wired differently"),
        ([constant("k", 3), node("y", "Sub", "a", "b")], "[2.0] → float32[] [3.0]"),
    ],
)
def test_small_edits_are_not_missed(tmp_path, last, detail):
    first = [source(), node("a", "Mul", "x", "k"), node("b", "Abs", "x")]
    old = write_graph(tmp_path / "a.pb", *first, constant("k", 2), node("y", "Sub", "a", "b"))
    (change,) = tb_modelview.diff(old, write_graph(tmp_path / "b.pb", *first, *last)).nodes
    assert detail in change.details[0]


def test_a_changed_asset_is_a_difference(zoo, copy_of):
    folder = copy_of("vocabulary")
    (folder / "assets/vocabulary.txt").write_text("red\ngreen\nteal\n")
    assert [finding.code for finding in tb_modelview.diff(zoo / "vocabulary", folder).findings] == [
        "asset-changed"
    ]


def test_running_both_compares_their_outputs(zoo, cli):
    arguments = zoo / "network/1", zoo / "network/3", "--run", "--fail-on", "drift", "--json"
    (output,) = cli("diff", *arguments, "--atol", 0, status=1).json["outputs"]
    assert (output["matches"], output["largest"] > 0) == (False, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--inputs absent.npz", "--inputs needs --run"),
        ("--seed 3", "--seed needs --run"),
        ("--import absent --atol 0", "--atol, --import need --run"),
        ("--fail-on drift", "needs --run"),
        ("--signature absent", 'No signature "absent"'),
        ("--input-shape absent=1,2", 'No input "absent"'),
        ("--json --format markdown", "Choose one"),
    ],
)
def test_a_flag_without_effect_is_refused(zoo, cli, flags, cause):
    assert cause in cli("diff", zoo / "network/1", zoo / "network/2", *flags.split(), status=2).err


def test_the_api_refuses_an_option_without_effect_but_not_a_default(zoo):
    assert versions(zoo, 1, 2, seed=0, inputs=None, imports=[]).identical
    with pytest.raises(tb_modelview.ModelViewError, match="no effect: seed"):
        versions(zoo, 1, 2, seed=3)


def test_an_input_shape_sets_the_flops(tmp_path):
    graph = dense_graph(tmp_path / "graph.pb")

    def flops(**options):
        return {f.name: f.after for f in tb_modelview.diff(graph, graph, **options).figures}[
            "flops"
        ]

    assert flops(input_shapes={"x": [7, 4]}) == 7 * flops() > 0


def test_changed_attributes_are_told_in_one_order_in_every_process(tmp_path):
    names = list("abcdefgh")
    old, new = (
        write_graph(
            tmp_path / f"{i}.pb", source(), node("y", "Own", "x", **{n: {"i": i} for n in names})
        )
        for i in (1, 2)
    )
    (change,) = tb_modelview.diff(old, new).nodes
    assert list(change.details) == [f"{name}: 1 → 2" for name in names]
