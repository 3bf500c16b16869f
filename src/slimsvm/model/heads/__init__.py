"""The heads of an integer model, one a file. Each owns its weights, its bias and its ties."""

from slimsvm.model.decision import RuleKind
from slimsvm.model.heads.base import Head
from slimsvm.model.heads.largest import LargestHead
from slimsvm.model.heads.nearest import NearestHead
from slimsvm.model.heads.sign import SignHead
from slimsvm.model.heads.strongest import StrongestHead
from slimsvm.model.heads.votes import VotesHead

HEADS: dict[RuleKind, type[Head]] = {
    head.kind: head for head in (SignHead, LargestHead, VotesHead, NearestHead, StrongestHead)
}
"""The head for each kind of rule."""
