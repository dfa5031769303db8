title: KITTI-360
label_set: kitti360
files: [2013_05_28_drive_*_sync/static/*.ply]
scene: (?P<scene>2013_05_28_drive_(?P<drive>\d+)_sync)/static/(?P<frame>[^/]+)\.ply$
token: "{drive}_{frame}"
fields: {label: "semantic?", instance: "instance?", confidence: "confidence?"}
instances: thousands
split_lists: {train: 2013_05_28_drive_train.txt, valid: 2013_05_28_drive_val.txt}
splits:
  test: ["*/test/2013_05_28_drive_*"]
  train: ["*"]
