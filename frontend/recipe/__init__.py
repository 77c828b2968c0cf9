"""The stages that every recipe shares, from a corpus to error rates by face orientation."""
