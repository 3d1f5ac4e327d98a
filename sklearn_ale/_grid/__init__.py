"""From a column to an axis: grid values, and each row's place on them."""
