# The README's picture. Run it from the root of the checkout, for the peer chain.
distances: [2]
thetas: [0, 90, 180]
test_thetas: [-135, -90, -45, 0, 45, 90, 135, 180]
train_utterances: 120
fit_utterances: 40
search_seconds: 120
test_utterances: 40
rows: [dry, microphone, rtf-gain, learned, external]
external: [.venv/bin/python, benchmarks/peer.py, "{in}", "{out}", benchmarks/reverb-array.txt,
  complex64]
compare_with: learned
