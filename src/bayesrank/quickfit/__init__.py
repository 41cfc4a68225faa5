"""A model that is fitted in milliseconds, and tests of what it lacks."""
