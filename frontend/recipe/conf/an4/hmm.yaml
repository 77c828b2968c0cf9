# The GMM-HMM in place of the HMM-DNN.
recognizer: hmm
