title: ScanNet
label_set: scannet
files: ["*_vh_clean_2.labels.ply", scans_test/*/*_vh_clean_2.ply]
scene: (?P<scene>[^/]+)_vh_clean_2[^/]*$
instances: scannet
split_lists: {train: scannetv2_train.txt, valid: scannetv2_val.txt, test: scannetv2_test.txt}
splits:
  test: ["*/scans_test/*"]
