name: jnas
format: jnas
language: ja

# The paper's room and distances. Its angles end at 30 degrees.
array: reverb
rt60: [0.94, 0.94]
distances: [2, 3]
thetas: [-30, -15, 0, 15, 30, 60, 90, 180]

# The paper's recogniser. It does not give its number of states or epochs.
recognizer: dnn
dnn_layers: 6
dnn_width: 2048
dnn_states: 3000
dnn_epochs: 6
vocabulary: 20000
