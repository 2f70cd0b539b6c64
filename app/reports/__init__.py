"""A model as one page of HTML, for a colleague or a paper."""
