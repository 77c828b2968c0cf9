# Without --corpus, these override default.yaml: the synthetic corpus lasts a quarter of an hour.
dnn_layers: 2
dnn_width: 256
dnn_states: 250
test_utterances: 24
