about: SemanticKITTI's moving-object task
family: semantickitti
rule: semantickitti
classes:
  static:
    ids: [9, 10, 11, 13, 15, 16, 18, 20, 30, 31, 32, 40, 44, 48, 49, 50, 51, 52, 60, 70, 71, 72, 80, 81, 99]
    color: [170, 170, 170]
  moving: {ids: [251, 252, 253, 254, 255, 256, 257, 258, 259], color: [255, 0, 0], dynamic: true}
ignore: [0, 1]
id_names: {9: static, 251: moving}
