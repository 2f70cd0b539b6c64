"""Effects, explanations, inversions, optima and suggestions, with what they share."""
