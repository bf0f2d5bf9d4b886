"""Whether two models are the same, decided exactly and apart from how a difference is explained.

`parts.py` turns a model into one graph of labelled vertices, without the few things that
`ignored.py` lists. `order.py` numbers that graph by its structure alone. If two models give the
same labels and edges in that order, they are the same model but for the values of their weights,
and the order says which weight is which.
"""
