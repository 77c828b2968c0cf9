"""A phone GMM-HMM recogniser, pretrained recognisers, and scoring.

The HMM and its search also run on torch 1.13, the version that k2's wheel on PyPI needs.
"""
