"""Other tools' formats: audio files, Kaldi folders and Lhotse cuts."""
