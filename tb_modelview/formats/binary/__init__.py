"""A SavedModel, MetaGraphDef or GraphDef in protobuf's wire format."""
