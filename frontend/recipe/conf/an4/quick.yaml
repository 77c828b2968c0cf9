# A few minutes on two cores.
distances: [2]
thetas: [0, 180]
fit_utterances: 80
rows: [dry, none, rtf-gain]
recognizer: hmm
