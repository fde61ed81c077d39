"""Representational dissimilarity matrices: computing, comparing and storing them."""
