name: commonvoice
format: commonvoice
language: ja
recognizer: openai/whisper-small

# Whisper is slow on a CPU, so the grid is small.
distances: [2]
thetas: [0, 90, 180]
train_utterances: 250
fit_utterances: 50
test_utterances: 40
rows: [dry, none, rtf-gain]
