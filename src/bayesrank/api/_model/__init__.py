"""`rank_model`: rank the features that any scikit-learn model relies on."""
