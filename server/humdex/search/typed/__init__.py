"""The default method's search for typed tunes, in which what was not typed is unknown.

`scan` finds each melody's best place for the text, `judging` aligns the best of those with every reading of it, and
`chance` and `versions` turn the costs into probabilities. A cost is minus the natural logarithm of a probability.
"""
