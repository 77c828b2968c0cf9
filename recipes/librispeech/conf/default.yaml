name: librispeech
format: librispeech
recognizer: facebook/wav2vec2-base-960h
