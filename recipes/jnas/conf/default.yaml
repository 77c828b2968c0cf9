name: jnas
format: jnas
language: ja

# The paper's room and distances. Its angles end at 30 degrees.
array: reverb
rt60: [0.94, 0.94]
distances: [2, 3]
thetas: [-30, -15, 0, 15, 30, 60, 90, 180]

recognizer: hmm
