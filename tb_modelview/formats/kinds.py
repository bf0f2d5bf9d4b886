"""The kinds of model, and the file names that promise one."""

MODEL_SUFFIXES = (".pb", ".pbtxt", ".cpb", ".graphdef", ".tflite", ".keras")
KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")
KIND_NAMES = {
    "saved_model": "SavedModel",
    "meta_graph": "MetaGraphDef",
    "graph_def": "GraphDef",
    "event_file": "event file",
    "tflite": "TFLite model",
    "keras": "Keras model",
    "keras_weights": "Keras weights file",
}
LFS_POINTER = b"version https://git-lfs"  # how a file starts that Git LFS has not fetched
