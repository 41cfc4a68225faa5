"""Numbers that mean the same in every stage."""

#: Cells in a temporary block, for work that is done a piece at a time to bound memory.
CHUNK_CELLS = 1 << 22
#: The correlation above which one column is a near-copy of another.
NEAR_COPY = 0.9
#: The probability that a test of all features finds any, when none has an effect.
FALSE_ALARM = 0.05
#: A table with more columns holds only data, and their names mean nothing.
MOST_NAMES_READ = 5000
#: With more plain columns, a copy of them all costs too much to make for the sake of a few.
MANY_COLUMNS = 1000
