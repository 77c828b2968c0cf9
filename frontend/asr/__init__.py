"""GMM-HMM and HMM-DNN recognisers, pretrained recognisers, and scoring.

The HMM and its search also run on Python 3.11 and torch 1.13, which k2's wheel on PyPI needs.
"""
