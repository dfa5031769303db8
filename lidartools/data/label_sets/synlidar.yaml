about: SynLiDAR's 32 classes
family: synlidar
rule: semantickitti
classes:
  car: {ids: [1], color: [100, 150, 245], dynamic: true}
  pick-up: {ids: [2], color: [78, 141, 191], dynamic: true}
  truck: {ids: [3], color: [62, 56, 137], dynamic: true}
  bus: {ids: [4], color: [100, 241, 245], dynamic: true}
  bicycle: {ids: [5], color: [100, 230, 245], dynamic: true}
  motorcycle: {ids: [6], color: [78, 191, 179], dynamic: true}
  other-vehicle: {ids: [7], color: [134, 78, 191], dynamic: true}
  road: {ids: [8], color: [150, 140, 160]}
  sidewalk: {ids: [9], color: [103, 94, 125]}
  parking: {ids: [10], color: [87, 57, 90]}
  other-ground: {ids: [11], color: [82, 92, 160]}
  female: {ids: [12], color: [255, 30, 30], dynamic: true}
  male: {ids: [13], color: [199, 23, 60], dynamic: true}
  kid: {ids: [14], color: [143, 70, 17], dynamic: true}
  crowd: {ids: [15], color: [255, 30, 172], dynamic: true}
  bicyclist: {ids: [16], color: [255, 40, 200], dynamic: true}
  motorcyclist: {ids: [17], color: [199, 31, 191], dynamic: true}
  building: {ids: [18], color: [255, 200, 0]}
  other-structure: {ids: [19]}
  vegetation: {ids: [20], color: [0, 175, 0]}
  trunk: {ids: [21], color: [135, 60, 0]}
  terrain: {ids: [22], color: [125, 49, 99]}
  traffic-sign: {ids: [23], color: [255, 240, 150]}
  pole: {ids: [24], color: [199, 162, 93]}
  traffic-cone: {ids: [25]}
  fence: {ids: [26], color: [255, 120, 50]}
  garbage-can: {ids: [27]}
  electric-box: {ids: [28]}
  table: {ids: [29]}
  chair: {ids: [30]}
  bench: {ids: [31]}
  other-object: {ids: [32]}
ignore: [0]
id_names:
  0: unlabeled
maps:
  common:
    person: [female, male, kid, crowd]
    rider: [bicyclist, motorcyclist]
    vehicle: [car, pick-up, truck, bus, other-vehicle]
    traffic-sign/pole: [traffic-sign, pole]
    trunk: [trunk]
    vegetation: [vegetation]
    fence: [fence]
    building: [building]
    bicycle/motorcycle: [bicycle, motorcycle]
    ground: [road, sidewalk, parking, other-ground, terrain]
  # As in CoSMix.
  semantickitti:
    car: [car]
    bicycle: [bicycle]
    motorcycle: [motorcycle]
    truck: [truck]
    other-vehicle: [bus, other-vehicle]
    person: [female, male, kid]
    bicyclist: [bicyclist]
    motorcyclist: [motorcyclist]
    road: [road]
    parking: [parking]
    sidewalk: [sidewalk]
    other-ground: [other-ground]
    building: [building]
    fence: [fence]
    vegetation: [vegetation]
    trunk: [trunk]
    terrain: [terrain]
    pole: [pole]
    traffic-sign: [traffic-sign]
