array: mono
distances: [2]
rows: [dry, none, rtf-gain]
