"""Multiple imputation of the columns that have missing values."""
