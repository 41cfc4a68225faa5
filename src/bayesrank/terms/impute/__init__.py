"""Multiple imputation of the columns that have gaps."""
