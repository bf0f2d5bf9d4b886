"""The explorer: `picture` folds plumbing, `outline` groups, `scene` picks what is open."""
