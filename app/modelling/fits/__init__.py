"""A request and a table to a fitted model: the rules, the problem, the plan and the stages."""
