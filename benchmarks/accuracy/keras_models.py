"""Keras models whose layers are hard to tell from a graph. `k` is `keras` or `tf_keras`."""

import random

# One member of each family of `keras.applications`.
APPLICATIONS = """
    ConvNeXtTiny DenseNet121 EfficientNetB0 EfficientNetV2B0 InceptionResNetV2 InceptionV3 MobileNet
    MobileNetV2 MobileNetV3Small NASNetMobile RegNetX002 ResNet50 ResNet50V2 ResNetRS50 VGG16 VGG19
    Xception
""".split()


def recurrent_stack(k):
    layers = k.layers
    return k.Sequential(
        [
            k.Input((40,), dtype="int32", name="tokens"),
            layers.Embedding(100, 16),
            layers.LSTM(32, return_sequences=True),
            layers.Dropout(0.1),
            layers.Bidirectional(layers.GRU(8, return_sequences=True)),
            layers.TimeDistributed(layers.Dense(6)),
            layers.SimpleRNN(5, return_sequences=True),
            layers.GRU(12),
            layers.Dense(3, activation="softmax"),
        ]
    )


def transformer(k, blocks=4):
    """Each block is a layer class of its own, as in Keras's examples."""
    layers = k.layers

    class Block(layers.Layer):
        def __init__(self, **arguments):
            super().__init__(**arguments)
            self.attention = layers.MultiHeadAttention(2, 8)
            self.norms = [layers.LayerNormalization(), layers.LayerNormalization()]
            self.feed_forward = k.Sequential([layers.Dense(32, "gelu"), layers.Dense(16)])

        def call(self, x):
            x = self.norms[0](x + self.attention(x, x))
            return self.norms[1](x + self.feed_forward(x))

    tokens = k.Input((12,), dtype="int32", name="tokens")
    x = layers.Embedding(50, 16)(tokens)
    for index in range(blocks):
        x = Block(name=f"encoder_{index}")(x)
    return k.Model(tokens, layers.Dense(2)(layers.GlobalAveragePooling1D()(x)))


def flat_transformer(k, blocks=4):
    """Nothing but their structure says where its blocks begin."""
    layers = k.layers
    x = first = k.Input((12, 16), name="features")
    for _ in range(blocks):
        normed = layers.LayerNormalization()(x)
        x = layers.Add()([x, layers.MultiHeadAttention(2, 8)(normed, normed)])
        wide = layers.Dense(32, "relu")(layers.LayerNormalization()(x))
        x = layers.Add()([x, layers.Dense(16)(wide)])
    return k.Model(first, layers.Dense(2)(layers.Flatten()(layers.LayerNormalization()(x))))


def nested(k):
    layers = k.layers
    stem = k.Sequential([layers.Conv2D(4, 3), layers.BatchNormalization()], name="stem")
    inner = k.Input((16, 16, 3))
    features = layers.MaxPooling2D()(layers.ReLU()(stem(inner)))
    encoder = k.Model(inner, [features, layers.Flatten()(features)], name="encoder")
    image = k.Input((16, 16, 3), name="image")
    maps, flat = encoder(layers.Rescaling(1 / 255)(image))
    joined = layers.Concatenate()([layers.GlobalAveragePooling2D()(maps), flat])
    return k.Model(image, layers.Dense(10, name="head")(joined))


def shared(k):
    layers = k.layers
    left, right = k.Input((8,), name="left"), k.Input((8,), name="right")
    dense = layers.Dense(8, "relu")
    tower = k.Sequential(
        [layers.Dense(6), layers.BatchNormalization(), layers.Dense(4)], name="tower"
    )
    a, b = tower(dense(left)), tower(dense(layers.Dense(8)(right)))
    return k.Model([left, right], layers.Dense(1)(layers.Subtract()([a, b])))


def single_calls(k):
    """One model in another, with layers that only call one function of TensorFlow's."""
    layers = k.layers
    resizing = [layers.UpSampling2D(), layers.Resizing(4, 4, name="small"), layers.Conv2D(2, 1)]
    resizing += [layers.UpSampling2D(name="large"), layers.BatchNormalization(), layers.Flatten()]
    return k.Sequential([k.Input((3, 3, 1)), k.Sequential(resizing, name="inner")])


def generated(k, seed):
    """A random chain of image layers and then of sequence layers, with branches and odd names."""
    layers, choose = k.layers, random.Random(seed)
    names = ["stage", "stage_1", "stage_1_1", "Stage_2", "block-3", "a.b", "while", "Relu", "add"]
    choose.shuffle(names)

    def named():
        return {"name": names.pop()} if names and choose.random() < 0.25 else {}

    def width():
        return choose.choice([3, 4, 6])

    def activation():
        return choose.choice([None, "relu", "gelu", "swish"])

    def branched(x):
        merge = choose.choice([layers.Add, layers.Multiply, layers.Concatenate, layers.Maximum])
        return merge(name=f"merge{choose.random()}")([x, layers.Dense(x.shape[-1])(x)])

    def twice(x):
        layer = layers.Dense(x.shape[-1], **named())
        return layer(layers.ELU()(layer(x)))

    def wrapped(x):
        return k.Sequential([layers.Dense(width()), layers.LeakyReLU()], **named())(x)

    anywhere = [
        branched,
        twice,
        wrapped,
        lambda x: layers.Dense(width(), activation(), **named())(x),
        lambda x: layers.BatchNormalization(**named())(x),
        lambda x: layers.LayerNormalization(**named())(x),
        lambda x: layers.PReLU(**named())(x),
        lambda x: layers.Softmax(**named())(x),
    ]
    on_images = [
        lambda x: layers.Conv2D(width(), 3, padding="same", activation=activation(), **named())(x),
        lambda x: layers.Conv2D(width(), 3, padding="same", dilation_rate=2, **named())(x),
        lambda x: layers.SeparableConv2D(width(), 3, padding="same", **named())(x),
        lambda x: layers.DepthwiseConv2D(3, padding="same", **named())(x),
        lambda x: layers.Conv2DTranspose(width(), 2, 2, **named())(x),
        lambda x: layers.AveragePooling2D(2, padding="same", **named())(x),
        lambda x: layers.UpSampling2D(**named())(x),
        lambda x: layers.ZeroPadding2D(**named())(x),
        lambda x: layers.GroupNormalization(1, **named())(x),
    ]
    on_sequences = [
        lambda x: layers.Conv1D(width(), 3, padding="causal", **named())(x),
        lambda x: layers.MaxPooling1D(padding="same", **named())(x),
        lambda x: layers.LSTM(width(), return_sequences=True, **named())(x),
        lambda x: layers.GRU(width(), return_sequences=True, **named())(x),
        lambda x: layers.Bidirectional(layers.LSTM(width(), return_sequences=True), **named())(x),
        lambda x: layers.MultiHeadAttention(2, width(), **named())(x, x),
        lambda x: layers.Permute((2, 1), **named())(x),
    ]
    x = image = k.Input((6, 6, 3), name="image")
    for _ in range(choose.randint(2, 5)):
        x = choose.choice(anywhere + on_images)(x)
    x = layers.Reshape((x.shape[1] * x.shape[2], x.shape[3]))(x)
    for _ in range(choose.randint(2, 5)):
        x = choose.choice(anywhere + on_sequences)(x)
    return k.Model(image, layers.Dense(2)(layers.Flatten()(x)))


HANDMADE = (recurrent_stack, transformer, flat_transformer, nested, shared, single_calls)
