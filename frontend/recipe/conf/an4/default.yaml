name: an4
format: an4
fit_utterances: 200
test_utterances: 130
hmm_iterations: 25
hmm_components: 16
recognizer: dnn
beam: 13
