"""The draws that are kept, and the ranks of the features within each."""
