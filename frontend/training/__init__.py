"""Fitting the face-orientation stage against an HMM."""
