"""Each module compares one kind of answer with the real thing, over folders of models."""
