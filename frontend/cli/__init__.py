"""The `asr-frontend` command."""
