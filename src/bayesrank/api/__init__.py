"""The library's front door."""

from bayesrank.api._from_draws import rank_draws
from bayesrank.api._from_summary import rank_summary
from bayesrank.api._rank import rank

__all__ = ["rank", "rank_draws", "rank_summary"]
