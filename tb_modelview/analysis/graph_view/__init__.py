"""What the explorer draws: `picture` folds plumbing, `outline` groups, `scene` picks what is open."""
