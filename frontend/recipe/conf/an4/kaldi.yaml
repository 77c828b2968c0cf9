# After one-microphone.yaml: F-b, fitted against the model that benchmarks/kaldi_mono.py trains.
recognizer: hmm
train_at_all_thetas: false
rows: [none, rtf-gain]
compare_with: rtf-gain
kaldi_model: exp/kaldi-mono
kaldi_mfcc: exp/kaldi-mono/mfcc.conf
