"""Whether `cv2.dnn.readNetFromTensorflow` takes a graph: its importer, followed on shapes alone."""
