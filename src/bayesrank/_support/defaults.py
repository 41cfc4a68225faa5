"""The defaults of `rank`, for the selector and the command too, which must import little."""

PRIOR = "auto"
FAMILY = "auto"
ORDER = "importance"
LEVEL = 0.95
FDR = 0.1  # of the shortlist
CHAINS = 4
NONLINEAR = "auto"
INTERACTIONS = "auto"
ROBUST = True
MISSING = "impute"
MEASURE = "effect"
ORDERED_BY = "auto"
SLOPES = "auto"
COUNTS = "auto"
