"""What TFLite, tf2onnx and TensorFlow.js make of a model."""
