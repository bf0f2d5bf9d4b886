"""One HTML file about a model: the tab's own frontend, with its answers inside."""
