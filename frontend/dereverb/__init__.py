"""Face-orientation dereverberation, after Gomez, Nakamura, Mizumoto and Nakadai (2015).

An *envelope* is `(band, lag)`: the share of a response's energy that arrives in each frame after
the direct sound. docs/methods.md gives the reasons for each departure from the paper.
"""
