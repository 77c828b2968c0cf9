array: mono
distances: [2]
thetas: [0, 30, 90, 180]
rows: [dry, none, rtf-gain]
