title: Oakland 3-D
label_set: oakland
files: ["*.xyz_label_conf"]
columns: [x, y, z, label, confidence]
fields: {confidence: confidence}
