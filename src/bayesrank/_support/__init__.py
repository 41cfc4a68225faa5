"""What every layer may use: errors, notes, files, threads and the progress display."""
