"""`Ranking`, its file format, its plots and its report."""
