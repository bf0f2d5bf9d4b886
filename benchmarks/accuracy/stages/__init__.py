"""Keras and TFLite files beside the real libraries, and damaged conversions."""
