"""Draws to importances to ranks to summaries, a block of draws at a time."""
