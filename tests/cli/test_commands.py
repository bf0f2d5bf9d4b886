import pytest


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (("ls",), "serving_default"),
        (("inspect",), "in   word  string[?]  serving_default_word:0"),
        (("signatures", "--snippets"), "tf.saved_model.load("),
        (("ops",), "LookupTableFindV2"),
        (("ops", "--sources"), "HashTableV2"),
        (("ops", "--tensors", "--input-shape", "word=9"), "int64[9]"),
        (("ops", "--nodes", "--csv"), "name,op,function,device,inputs"),
        (("ops", "--node", "hash_table"), 'op: "HashTableV2"'),
        (("op-list",), "InitializeTableFromTextFileV2"),
        (("collections",), "restore_op_name"),
        (("weights", "--stats"), "'red': 0"),
        (("cost", "--by", "op"), "Nodes not costed: 0.0%"),
        (("check", "--target", "tf:2.15", "--target", "tfjs"), "predicted from"),
        (("audit",), "Found none of these"),
        (("request", "--format", "grpc"), "PredictRequest()"),
    ],
)
def test_each_command_prints_a_readable_answer(zoo, cli, arguments, shown):
    assert shown in cli(arguments[0], zoo / "vocabulary", *arguments[1:]).out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("inspect", "nowhere"), "does not exist"),
        (("inspect", "network"), "holds 5 models"),
        (("inspect", "affine/variables/variables.index"), "tb-modelview weights"),
        (("inspect", "affine/fingerprint.pb"), "Open its folder"),
        (("inspect", "affine", "--tags", ""), 'It has: "serve"'),
        (("ops", "affine", "--node", "scael"), "scale"),
        (("check", "affine", "--target", "tf:9.9"), "1.15, and 2.0 to"),
        (("cost", "affine", "--input-shape", "a=x"), "name=1,224,224,3"),
    ],
)
def test_bad_input_is_one_sentence_on_stderr(zoo, cli, arguments, said):
    outcome = cli(arguments[0], zoo / arguments[1], *arguments[2:], status=2)
    assert (said in outcome.err, outcome.out) == (True, "")
