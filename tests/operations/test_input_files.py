"""Files of inputs, as far as the batches that the child would get."""

import gzip
import io
import json

import numpy as np
import pytest

from tb_modelview.errors import ModelViewError
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.operations.batching import reader_for
from tb_modelview.operations.input_formats import open_inputs
from tb_modelview.operations.intake import Intake, intake_of
from tb_modelview.operations.opening import open_model
from tb_modelview.storage.locate import locate
from tests.graphs import save_function

ROWS = [{"age": [i, 0.5], "city": f"é{i}", "label": i} for i in range(5)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS).encode()


def dense(**inputs):
    specs = {k: TensorSpec(name=f"{k}:0", dtype=t, shape=s) for k, (t, s) in inputs.items()}
    signature = Signature(key="s", method_name=None, inputs=specs, outputs={})
    return Intake(signature=signature, examples=())


PEOPLE = dense(age=("float32", (-1, 2)), city=("string", (-1,)))


def intake_at(folder):
    meta = open_model(locate(folder)).select()
    return intake_of(meta, meta.signature())


@pytest.fixture
def read(tmp_path):
    def batches(data, intake=PEOPLE, size=2):
        (path := tmp_path / "misnamed.csv").write_bytes(data)
        return list(reader_for(open_inputs(path), intake).batches(size))

    return batches


@pytest.fixture
def records(tmp_path):
    import tensorflow as tf

    def written(rows):
        with tf.io.TFRecordWriter(str(tmp_path / "records")) as writer:
            for row in rows:
                example = tf.train.Example()
                for key, value in row.items():
                    slot = example.features.feature[key]
                    if isinstance(value, str):
                        slot.bytes_list.value.append(value.encode())
                    else:
                        slot.float_list.value.extend(np.ravel(value))
                writer.write(example.SerializeToString())
        return (tmp_path / "records").read_bytes()

    return written


def column(batches, key):
    return np.concatenate([batch.arrays[key] for batch in batches]).tolist()


def npz(**arrays):
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def test_every_form_of_a_file_gives_the_same_batches(read, records):
    ages, cities = ([row[key] for row in ROWS] for key in ("age", "city"))
    for data in (
        LINES,
        b"\xef\xbb\xbf\r\n" + LINES.replace(b"\n", b"\r\n \r\n").rstrip(),
        LINES.decode().encode("utf-16"),
        gzip.compress(LINES),
        records(ROWS),
        gzip.compress(records(ROWS)),
        npz(age=ages, city=cities),
        npz(age=np.asfortranarray(ages), city=cities),
        json.dumps({"age": ages, "city": cities}, indent=1).encode(),
        json.dumps([{"age": row["age"], "city": row["city"]} for row in ROWS]).encode(),
    ):
        batches = read(data)
        assert [batch.rows for batch in batches] == [2, 2, 1]
        assert column(batches, "age") == ages
        assert column(batches, "city") == [city.encode() for city in cities]


def test_rows_become_examples_that_tensorflow_parses(zoo, read, records):
    import tensorflow as tf

    for data in (LINES, records(ROWS)):
        serialized = column(read(data, intake_at(zoo / "examples")), "records")
        parsed = tf.io.parse_example(serialized, {"age": tf.io.FixedLenFeature([2], tf.float32)})
        assert parsed["age"].numpy().tolist() == [row["age"] for row in ROWS]


def test_a_file_of_one_line_is_one_row(read):
    assert column(read(LINES.splitlines()[1]), "age") == [[1, 0.5]]


def test_a_batch_ends_where_sizes_or_a_scalar_change(read):
    rows = [([1], True), ([2], True), ([3, 4], True), ([5, 6], False)]
    data = "\n".join(json.dumps({"ids": ids, "flag": flag}) for ids, flag in rows).encode()
    batches = read(data, dense(ids=("int64", (-1, -1)), flag=("bool", ())), 9)
    found = [(batch.arrays["ids"].tolist(), batch.arrays["flag"].tolist()) for batch in batches]
    assert found == [([[1], [2]], True), ([[3, 4]], True), ([[5, 6]], False)]


def test_arrays_without_a_first_axis_in_common_stay_whole(read):
    intake = dense(a=("float32", (-1,)), b=("float32", (-1,)))
    (batch,) = read(npz(a=np.ones(5), b=np.ones(6)), intake)
    assert batch.arrays["b"].shape == (6,)


def test_lists_fill_a_ragged_input(read, tmp_path):
    import tensorflow as tf

    spec = tf.RaggedTensorSpec([None, None], tf.int64)
    intake = intake_at(save_function(tmp_path / "m", lambda x: tf.reduce_sum(x, 1), spec))
    (name,), rows = intake.composites, [[1, 2], [], [3]]
    (batch,) = read("\n".join(json.dumps({name: row}) for row in rows).encode(), intake, 9)
    assert tf.RaggedTensor.from_row_splits(*batch.arrays.values()).to_list() == rows


def test_a_fault_names_the_file_and_the_row(zoo, read, records):
    examples, sound = intake_at(zoo / "examples"), records(ROWS)
    for data, intake, reason in (
        (b" \n", PEOPLE, " is empty"),
        (LINES[:-9], PEOPLE, r", line 5 \(row 4\): it is no valid JSON"),
        (LINES + b'\n{"age": [1, 2]}', PEOPLE, r", line 7 \(row 5\): No value .* city"),
        (LINES + b'{"age": [1], "city": ""}', PEOPLE, r", line 6 .* must be \[2\], but is \[1\]"),
        (LINES + b'{"age": [1, 2], "city": "\xff"}', PEOPLE, ", line 6 .* as string"),
        (LINES + b'{"age": [1, 2], "citty": ""}', examples, ', line 6 .* reads "city"'),
        (sound[:-1], PEOPLE, ", row 4 .* cut off or corrupt"),
        (sound.replace("é3".encode(), b"abc"), examples, ", row 3 .* cut off or corrupt"),
        (gzip.compress(sound)[:-4], examples, ", row .* ended before"),
        (records([*ROWS, {"city": "a"}]), examples, ", row 5 .* required feature age"),
        (records([*ROWS, {"age": "a"}]), examples, ", row 5 .* bytes_list, not float_list"),
        (npz(age=np.ones((5, 2)), city=["a"] * 5)[:-30], PEOPLE, ": File is not a zip"),
    ):
        with pytest.raises(ModelViewError, match=r"misnamed\.csv" + reason):
            read(data, intake)
