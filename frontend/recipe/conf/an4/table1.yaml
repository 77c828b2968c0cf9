# The paper's Table 1, and 180 degrees. Run it from the root of the checkout, for the peer chain.
thetas: [-30, -15, 0, 15, 30, 180]
fit_utterances: 100
rows: [dry, microphone, none, dry-model, hmm-adaptation, wavelet-extrema, lp-residual, equalization,
  rtf-filter, rtf-gain, true-response, learned, external]
external: [.venv/bin/python, benchmarks/peer.py, "{in}", "{out}", benchmarks/reverb-array.txt,
  complex64]
compare_with: learned
