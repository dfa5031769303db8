about: KITTI-360's 3D benchmark
family: kitti360
rule: kitti360
classes:
  road: {ids: [7], color: [150, 140, 160]}
  sidewalk: {ids: [8], color: [103, 94, 125]}
  building: {ids: [11, 34], color: [255, 200, 0]}
  wall: {ids: [12], color: [255, 120, 50]}
  fence: {ids: [13, 35], color: [199, 60, 39]}
  pole: {ids: [17, 37], color: [255, 240, 150]}
  traffic light: {ids: [19], color: [199, 162, 93]}
  traffic sign: {ids: [20], color: [117, 143, 50]}
  vegetation: {ids: [21], color: [0, 175, 0]}
  terrain: {ids: [22], color: [87, 57, 90]}
  person: {ids: [24], color: [255, 30, 30], dynamic: true}
  car: {ids: [26], color: [100, 150, 245], dynamic: true}
  truck: {ids: [27], color: [78, 141, 191], dynamic: true}
  motorcycle: {ids: [32], color: [100, 230, 245], dynamic: true}
  bicycle: {ids: [33], color: [78, 191, 179], dynamic: true}
ignore: [
  -1, 0, 1, 2, 3, 4, 5, 6, 9, 10, 14, 15, 16, 18, 23, 25, 28, 29, 30, 31, 36, 38, 39, 40, 41, 42,
  43, 44
]
id_names:
  0: unlabeled
  1: ego vehicle
  2: rectification border
  3: out of roi
  4: static
  5: dynamic
  6: ground
  9: parking
  10: rail track
  11: building
  13: fence
  14: guard rail
  15: bridge
  16: tunnel
  17: pole
  18: polegroup
  23: sky
  25: rider
  28: bus
  29: caravan
  30: trailer
  31: train
  34: garage
  35: gate
  36: stop
  37: smallpole
  38: lamp
  39: trash bin
  40: vending machine
  41: box
  42: unknown construction
  43: unknown vehicle
  44: unknown object
  -1: license plate
maps:
  common:
    person: [person]
    rider: [rider]
    vehicle: [car, truck, bus, caravan, trailer, train, unknown vehicle]
    traffic-sign/pole: [pole, polegroup, traffic light, traffic sign]
    vegetation: [vegetation]
    fence: [fence, guard rail, wall]
    building: [building]
    bicycle/motorcycle: [motorcycle, bicycle]
    ground: [road, sidewalk, terrain, ground, parking]
