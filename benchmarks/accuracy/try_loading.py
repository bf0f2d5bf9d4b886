"""Runs inside one TensorFlow release (Python 3.7 or later): loads and runs models."""

import json
import sys

import numpy as np
import tensorflow as tf


def in_a_session(path, tags, values, fetches):
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        tf.compat.v1.saved_model.load(session, tags, path)
        session.run(fetches, values)


def attempt(path, tags, key, feeds, fetches):
    """With the release's own `tf.saved_model.load`."""
    values = {
        name: np.vectorize(bytes.fromhex, [object])(np.array(value, object))
        if dtype == "string"
        else np.array(value, dtype)
        for name, (_, dtype, value) in feeds.items()
    }
    if tf.__version__.startswith("1."):
        in_a_session(path, tags, values, fetches)
        return
    model = tf.saved_model.load(path, tags)
    if key is not None:
        function = model.signatures[key]
        by_key = {feeds[name][0]: value for name, value in values.items()}
        # The parts of a TF1 sparse input are named after their placeholders.
        pairs = zip(function._arg_keywords, function.inputs)
        function(**{k: tf.constant(by_key[k] if k in by_key else values[t.name]) for k, t in pairs})


for line in sys.stdin:
    try:
        attempt(*json.loads(line))
        print(json.dumps(None), flush=True)
    except Exception as error:
        print(json.dumps(" ".join(str(error).split())[:1500]), flush=True)
