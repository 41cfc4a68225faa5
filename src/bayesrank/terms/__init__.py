"""Stage 2: choose each column's terms, and keep an encoder that replays them on new rows."""
