"""Microphone arrays: geometry, localisation and beamforming."""
