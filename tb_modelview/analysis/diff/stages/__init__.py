"""One model at two stages of its way: Keras, SavedModel, TFLite, quantized TFLite."""
