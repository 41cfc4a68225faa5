"""How related the rows are, from a matrix, a file, genotypes or a pedigree."""

from bayesrank.read.kinship.reading import read_kinship

__all__ = ["read_kinship"]
