"""Every tuned constant of `auto`, with what it trades."""

# Which scale. Pilot fits use at most this many rows: more would choose better, and cost more.
PILOT_ROWS = 160
# The plainest scale stands unless another scores this many nats more.
PLAIN_LEAD = 1.0

# Nominal seconds for the search among sizes, by the number of rows.
SECONDS = {20: 0.1, 50: 0.5, 100: 1.2, 300: 2.3, 2000: 3.0, 7000: 22.0, 12_000: 22.0, 40_000: 100.0}
# The fits to folds may take the rest of those seconds, and this share of them again.
VALIDATION_SHARE = 0.5
# Restarts of a single model. Each one more makes its error bars a little truer.
RESTARTS = 4

# Hidden layers are tried a rung at a time, while the largest so far keep CLIMBING_SHARE among
# them. The first rung is also left if the Gaussian process has MISSED_SHARE among all candidates.
LADDER: tuple[tuple[tuple[int, ...], ...], ...] = (
    ((), (2,), (4, 4), (4,), (8,)),
    ((10, 10), (20,)),
    ((16, 16), (36,)),
    ((24, 24),),
    ((34, 34),),
)
CLIMBING_SHARE, MISSED_SHARE = 0.3, 0.99
# A quick blend has one network: if the Gaussian process takes this share from the linear model, or
# the rows are so many. It is the first of these sizes to have so many rows for each weight, which
# keeps its leave-one-out near the truth, and at most so many weights.
QUICK_CURVED_SHARE, QUICK_MANY_ROWS = 0.8, 2000
QUICK_SIZES = (14, 14), (10, 10), (7, 7), (5, 5), (4,)
QUICK_ROWS_A_WEIGHT, QUICK_WEIGHTS = 3, 360

# A score on the training rows ranks the sizes. It gives the evidence this weight and leave-one-out
# the rest: leave-one-out flatters a large network, and the evidence is too hard on one.
EVIDENCE_SHARE, CLASS_EVIDENCE_SHARE = 0.45, 0.8
# For numbers, by effective parameters ÷ rows: a fit that nearly interpolates is flattered most.
EVIDENCE_SHARES = {0.5: EVIDENCE_SHARE, 0.75: 0.7}
# Among many networks one fits a few rows well by luck, so a linear model starts so many nats ahead.
LINEAR_LEAD = 2.5
# Screening has seen the rows, so its networks pay this share of ln(the subsets it could have kept).
SCREENING_SHARE = 0.5
# Two layers gain about this much more than one, in nats a row, from being sampled.
DEPTH_BONUS = 0.1

# The blend. The best size of network goes to the folds. The next takes every second fold if it has
# this share among the networks.
RIVAL_SHARE = 0.25
# A candidate with less of the blend than this is dropped: it costs more to ask than it brings.
LEAST_SHARE = 0.03
# For the same reason a network has only one more restart for each such share.
RESTART_SHARE = 0.06
# Held-out weights are drawn towards the shares by score, as if by this many rows. They are noisy
# on few rows, but a stronger pull would keep a candidate that the rows speak against.
PRIOR_ROWS = 10.0
# Averaging restarts is taken to leave at least this share of one fit's squared error.
LEAST_SHARED = 0.3
# The share that a forest, which has no score, starts with.
FOREST_SHARE = 0.15
# And where the target may be codes. Smooth members pass through every code between two others,
# and no held-out row speaks against that if the codes lie apart.
CODES_FOREST_SHARE = 0.5
# On fewer rows than these a forest adds time and no accuracy.
CLASS_FOREST_ROWS, NUMBER_FOREST_ROWS = 40, 800
# The weight of CRPS in choosing the weights, against that of the log score. CRPS cares for the
# bulk of the errors, and the log score for the tails.
CRPS_SHARE = 0.5
# The prior deviation of the log of the factor on a blend's error bars.
STRETCH_SD = 0.1
