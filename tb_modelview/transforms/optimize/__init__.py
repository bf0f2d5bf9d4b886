"""The passes of `freeze --optimize`, one to a file. `passes.py` runs them."""
