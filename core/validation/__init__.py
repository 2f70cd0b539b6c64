"""How far a fit can be trusted: leave-one-out, scores, relevance and the verdict."""
