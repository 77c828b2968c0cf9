# Trains the model that ships in the package: see frontend/models/default/README.md.
blind: true
localizer: srp-phat
rt60: [0, 1.3]
snr: [20, 45]
smallest_room: [4.5, 4, 2.5]
largest_room: [11, 9, 4]
distances: [1, 1.5, 2, 2.5]
one_microphone_share: 0.5
directivity_spread: 0.3
thetas: [0, 60, 120, 180]
fit_utterances: 80
search_seconds: 400

test_thetas: [0, 180]
test_utterances: 25
rows: [dry, none, rtf-gain, pooled]
