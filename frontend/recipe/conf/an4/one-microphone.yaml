# What the transform buys: the same network, trained and tested with it and without.
array: mono
thetas: [0, 90, 180]
train_at_all_thetas: true
rows: [none, learned]
compare_with: learned
