about: SemanticKITTI's multi-scan task
family: semantickitti
rule: semantickitti
classes:
  car: {ids: [10], color: [100, 150, 245], dynamic: true}
  bicycle: {ids: [11], color: [100, 230, 245], dynamic: true}
  motorcycle: {ids: [15], color: [30, 60, 150], dynamic: true}
  truck: {ids: [18], color: [80, 30, 180], dynamic: true}
  other-vehicle: {ids: [20, 13, 16], color: [0, 0, 255], dynamic: true}
  person: {ids: [30], color: [255, 30, 30], dynamic: true}
  bicyclist: {ids: [31], color: [255, 40, 200], dynamic: true}
  motorcyclist: {ids: [32], color: [150, 30, 90], dynamic: true}
  road: {ids: [40, 60], color: [255, 0, 255]}
  parking: {ids: [44], color: [255, 150, 255]}
  sidewalk: {ids: [48], color: [75, 0, 75]}
  other-ground: {ids: [49], color: [175, 0, 75]}
  building: {ids: [50], color: [255, 200, 0]}
  fence: {ids: [51], color: [255, 120, 50]}
  vegetation: {ids: [70], color: [0, 175, 0]}
  trunk: {ids: [71], color: [135, 60, 0]}
  terrain: {ids: [72], color: [150, 240, 80]}
  pole: {ids: [80], color: [255, 240, 150]}
  traffic-sign: {ids: [81], color: [255, 0, 0]}
  moving-car: {ids: [252], color: [100, 150, 245], dynamic: true}
  moving-bicyclist: {ids: [253], color: [255, 40, 200], dynamic: true}
  moving-person: {ids: [254], color: [255, 30, 30], dynamic: true}
  moving-motorcyclist: {ids: [255], color: [150, 30, 90], dynamic: true}
  moving-other-vehicle: {ids: [259, 256, 257], color: [0, 0, 255], dynamic: true}
  moving-truck: {ids: [258], color: [80, 30, 180], dynamic: true}
ignore: [0, 1, 52, 99]
