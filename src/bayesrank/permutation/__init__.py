"""Permutation importance, for any scikit-learn model."""
