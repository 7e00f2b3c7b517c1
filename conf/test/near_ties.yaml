# Whether greedy responses leave the reference's best token toward one of lr.suspects.
_target_: samemodel.stats.near_ties.near_ties
