title: DALES
label_set: dales
# Tiles are named after their UTM corner, as in 5080_54435.
files: ["5[01][0-9][05]_54[34][0-9][05]*.ply", "5[01][0-9][05]_54[34][0-9][05]*.la[sz]"]
scene: (?P<scene>\d{4}_\d{5})[^/]*$
intensity_scale: 60000
splits:
  test: ["*/test/5???_?????*.???"]
  train: ["*/train/5???_?????*.???"]
