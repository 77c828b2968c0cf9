name: commonvoice
format: commonvoice
language: ja
recognizer: openai/whisper-small

# Whisper is slow on a CPU, so the grid is small.
distances: [2]
thetas: [0, 90, 180]
rows: [dry, microphone, none, rtf-gain, frontal]
