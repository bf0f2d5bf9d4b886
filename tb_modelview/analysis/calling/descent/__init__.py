"""Where a NaN or Inf in an output comes from: one bad element, followed back node by node.

One that no output has, as with a mask that a softmax absorbs, is never met on that way.
"""
