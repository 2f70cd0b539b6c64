"""The weighted set of members that every method produces and every answer sums over."""

from core.posterior.forest import Forest
from core.posterior.gaussian import Gaussian
from core.posterior.hypotheses import Hypotheses
from core.posterior.member import Member
from core.posterior.points import Cells, Points
from core.posterior.posterior import Posterior

__all__ = ["Cells", "Forest", "Gaussian", "Hypotheses", "Member", "Points", "Posterior"]
