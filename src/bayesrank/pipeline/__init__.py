"""Call the stages in order, and gather what they give into a result."""
