# Without --corpus, these override default.yaml: the synthetic corpus lasts a quarter of an hour.
fit_utterances: 40
search_seconds: 60
test_utterances: 14
dnn_layers: 2
dnn_width: 256
dnn_states: 250
beam: 12
