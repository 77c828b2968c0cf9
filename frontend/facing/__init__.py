"""Where the talker's face points: as a camera tracks it, or as the audio suggests."""
