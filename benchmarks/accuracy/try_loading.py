"""Runs inside one TensorFlow release (Python 3.7 or later): loads and runs models."""

import json
import sys

import numpy as np
import tensorflow as tf


def attempt(path, tags, feeds, fetches):
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        tf.compat.v1.saved_model.load(session, tags, path)
        values = {
            name: np.vectorize(bytes.fromhex, [object])(np.array(value, object))
            if dtype == "string"
            else np.array(value, dtype)
            for name, (dtype, value) in feeds.items()
        }
        session.run(fetches, values)


for line in sys.stdin:
    try:
        attempt(*json.loads(line))
        print(json.dumps(None), flush=True)
    except Exception as error:
        print(json.dumps(" ".join(str(error).split())[:1500]), flush=True)
