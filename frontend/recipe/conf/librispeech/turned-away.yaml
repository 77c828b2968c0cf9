# Twice the test speech, for the comparisons at the angles where theta should matter most.
test_thetas: [90, 180]
test_utterances: 200
rows: [rtf-gain, frontal, pooled]
