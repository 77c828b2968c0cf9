"""Rooms with a talker whose voice has a direction."""
