name: librispeech
format: librispeech
recognizer: facebook/wav2vec2-base-960h
# Rows C and D would add a fifth to the decoding.
rows: [dry, microphone, none, equalization, rtf-filter, rtf-gain, true-response, frontal, pooled,
  shuffled, learned]
