"""Seeded models whose names clash, with the value of each named op from eager TensorFlow."""

import random
from collections import defaultdict

import numpy as np
import tensorflow as tf

ROWS = np.array([[0.3, -0.7, 1.1, 0.2], [1.5, 0.4, -0.9, 0.8]], "float32")
SPEC = tf.TensorSpec([2, 4], tf.float32)
# Each is also a node of the main graph, or a key of the signature.
CLASHING = ("Const", "NoOp", "gain", "saver_filename", "other")


class Generated(tf.Module):
    """Two signatures over random blocks. A block is a function, and may be called many times."""

    def __init__(self, seed):
        self.gain = tf.Variable([1.0, 2.0, 3.0, 4.0], name="gain")
        self._random = random.Random(seed)
        self._values = None
        self._blocks = []
        for index in range(4):
            self._blocks.append(tf.function(self._block(f"block{index}"), autograph=False))
        self._first = self._block("first")

    def _block(self, label):
        kinds = ["sin", "scale", "split", "cond", "clash"]
        if self._blocks:
            kinds += ["call"] * 3
        steps = [
            (self._random.choice(kinds), self._random.randrange(len(self._blocks) or 1))
            for _ in range(4)
        ]
        steps += [("call", len(self._blocks) - 1)] * 2 if label == "first" else []
        clashing = self._random.choice(CLASHING)

        def block(x):
            for number, (kind, callee) in enumerate(steps):
                x = self._step(kind, x, f"{label}_op{number}", callee, clashing)
            return x

        return block

    def _step(self, kind, x, name, callee, clashing):
        if kind == "call":
            return self._blocks[callee](x)
        if kind == "clash":
            return tf.math.atan(x, name=clashing)
        if kind == "cond":
            return tf.cond(tf.reduce_sum(x) > 0, lambda: x * self.gain / 3, lambda: x - 1)
        with tf.name_scope(f"{name}_layer"):
            if kind == "split":
                left, right = self._noted(name, *tf.split(x, 2, axis=1, name=name))
                return tf.concat([right, left], 1)
            if kind == "scale":
                return self._noted(name, tf.multiply(x, self.gain, name=name))[0]
            return self._noted(name, tf.sin(x + 0.5, name=name))[0]

    def _noted(self, name, *tensors):
        if tf.executing_eagerly():
            for port, tensor in enumerate(tensors):
                self._values(name, port, tensor.numpy())
        return tensors

    def main(self, x):
        with tf.name_scope("model"):
            y = self._first(x)
            return {"probs": tf.nn.softmax(y), "other": y * 2}

    def side(self, z):
        return {"doubled": tf.add(self._blocks[0](z), z, name="only_in_side")}

    def save(self, folder):
        signatures = {
            "serving_default": tf.function(self.main, autograph=False).get_concrete_function(SPEC),
            "side": tf.function(self.side, autograph=False).get_concrete_function(SPEC),
        }
        tf.saved_model.save(self, str(folder), signatures)
        return folder

    def eager_values(self):
        """By op name and output, one value for each time that the op runs."""
        values = defaultdict(list)
        self._values = lambda name, port, value: values[name, port].append(value)
        tf.config.run_functions_eagerly(True)
        try:
            self.main(tf.constant(ROWS))
        finally:
            tf.config.run_functions_eagerly(False)
        return values
