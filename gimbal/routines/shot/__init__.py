"""One headless shot, from the first box to its score."""
