# Half the decoding: rows E, F-a and G and the controls only where orientation matters most.
detail_thetas: [90, 180]
