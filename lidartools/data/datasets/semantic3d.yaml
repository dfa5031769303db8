title: Semantic3D
label_set: semantic3d
files: ["*.txt"]
recognise: ["*_intensity_rgb*.txt", "*_intensity_rgb*.labels", "*_rgb_intensity-reduced.txt"]
columns: [x, y, z, intensity, red, green, blue]
labels_beside: .labels
renames: {station1_xyz_intensity_rgb: neugasse_station1_xyz_intensity_rgb}
scan: true
# Intensity is signed, from -2048 to 2047.
intensity_scale: 2048
splits:
  train: [
    bildstein_station*, domfountain_station*, neugasse_station1_*, untermaederbrunnen_station*,
    "sg27_station[12459]_*", sg28_station4_*
  ]
  test: ["*"]
