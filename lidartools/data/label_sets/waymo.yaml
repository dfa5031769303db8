about: Waymo Open Dataset, for exports
family: waymo
rule: waymo
classes:
  car: {ids: [1], color: [100, 150, 245], dynamic: true}
  truck: {ids: [2], color: [78, 141, 191], dynamic: true}
  bus: {ids: [3], color: [62, 56, 137], dynamic: true}
  other vehicle: {ids: [4], color: [100, 241, 245], dynamic: true}
  motorcyclist: {ids: [5], color: [255, 40, 200], dynamic: true}
  bicyclist: {ids: [6], color: [199, 31, 191], dynamic: true}
  pedestrian: {ids: [7], color: [255, 30, 30], dynamic: true}
  sign: {ids: [8], color: [255, 240, 150]}
  traffic light: {ids: [9], color: [199, 162, 93]}
  pole: {ids: [10], color: [117, 143, 50]}
  construction cone: {ids: [11]}
  bicycle: {ids: [12], color: [100, 230, 245], dynamic: true}
  motorcycle: {ids: [13], color: [78, 191, 179], dynamic: true}
  building: {ids: [14], color: [255, 200, 0]}
  vegetation: {ids: [15], color: [0, 175, 0]}
  tree trunk: {ids: [16], color: [135, 60, 0]}
  curb: {ids: [17], color: [150, 140, 160]}
  road: {ids: [18], color: [103, 94, 125]}
  lane marker: {ids: [19], color: [87, 57, 90]}
  other ground: {ids: [20], color: [82, 92, 160]}
  walkable: {ids: [21], color: [125, 49, 99]}
  sidewalk: {ids: [22], color: [25, 60, 90]}
ignore: [0]
id_names:
  0: undefined
maps:
  common:
    person: [pedestrian]
    rider: [motorcyclist, bicyclist]
    vehicle: [car, truck, bus, other vehicle]
    traffic-sign/pole: [sign, traffic light, pole]
    trunk: [tree trunk]
    vegetation: [vegetation]
    building: [building]
    bicycle/motorcycle: [bicycle, motorcycle]
    ground: [curb, road, lane marker, other ground, walkable, sidewalk]
