# After quick.yaml: the filters and gains are fitted against what benchmarks/kaldi_mono.py trained.
kaldi_model: exp/kaldi-mono
kaldi_mfcc: exp/kaldi-mono/mfcc.conf
