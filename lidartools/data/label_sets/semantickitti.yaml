about: SemanticKITTI's single-scan task
family: semantickitti
rule: semantickitti
classes:
  car: {ids: [10, 252], color: [100, 150, 245], dynamic: true}
  bicycle: {ids: [11], color: [100, 230, 245], dynamic: true}
  motorcycle: {ids: [15], color: [30, 60, 150], dynamic: true}
  truck: {ids: [18, 258], color: [80, 30, 180], dynamic: true}
  other-vehicle: {ids: [20, 13, 16, 256, 257, 259], color: [0, 0, 255], dynamic: true}
  person: {ids: [30, 254], color: [255, 30, 30], dynamic: true}
  bicyclist: {ids: [31, 253], color: [255, 40, 200], dynamic: true}
  motorcyclist: {ids: [32, 255], color: [150, 30, 90], dynamic: true}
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
ignore: [0, 1, 52, 99]
id_names:
  0: unlabeled
  1: outlier
  10: car
  11: bicycle
  13: bus
  15: motorcycle
  16: on-rails
  18: truck
  20: other-vehicle
  30: person
  31: bicyclist
  32: motorcyclist
  40: road
  44: parking
  48: sidewalk
  49: other-ground
  50: building
  51: fence
  52: other-structure
  60: lane-marking
  70: vegetation
  71: trunk
  72: terrain
  80: pole
  81: traffic-sign
  99: other-object
  252: moving-car
  253: moving-bicyclist
  254: moving-person
  255: moving-motorcyclist
  256: moving-on-rails
  257: moving-bus
  258: moving-truck
  259: moving-other-vehicle
maps:
  common:
    person: [person]
    rider: [bicyclist, motorcyclist]
    vehicle: [car, truck, other-vehicle]
    traffic-sign/pole: [pole, traffic-sign]
    trunk: [trunk]
    vegetation: [vegetation]
    fence: [fence]
    building: [building]
    bicycle/motorcycle: [bicycle, motorcycle]
    ground: [road, parking, sidewalk, other-ground, terrain]
  cross-7:
    car: [car]
    person: [person]
    road: [road, parking]
    sidewalk: [sidewalk]
    terrain: [terrain]
    manmade: [building, fence, pole, traffic-sign]
    vegetation: [vegetation, trunk]
  cross-10:
    car: [car]
    bicycle: [bicycle]
    motorcycle: [motorcycle]
    truck: [truck]
    other-vehicle: [other-vehicle]
    person: [person]
    road: [road, parking]
    sidewalk: [sidewalk]
    terrain: [terrain]
    vegetation: [vegetation, trunk]
