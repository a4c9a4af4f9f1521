"""The one gate: the law, its decisions, the owner's approvals, and whatever carries them out."""
