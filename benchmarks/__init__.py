"""Speed and accuracy, measured against peers and against TensorFlow itself."""
