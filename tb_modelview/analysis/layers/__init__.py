"""The one notion of a layer, which the explorer, the summary, cost and diff share."""
