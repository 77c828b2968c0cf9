"""The recipes that train one network each. They take the options of `asr-frontend train`."""
