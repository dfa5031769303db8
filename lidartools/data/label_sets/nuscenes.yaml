about: nuScenes-lidarseg
family: nuscenes
rule: nuscenes
predictions: class
classes:
  barrier: {ids: [9], color: [112, 128, 144], thing: true}
  bicycle: {ids: [14], color: [220, 20, 60], dynamic: true}
  bus: {ids: [16, 15], color: [255, 127, 80], dynamic: true}
  car: {ids: [17], color: [255, 158, 0], dynamic: true}
  construction_vehicle: {ids: [18], color: [233, 150, 70], dynamic: true}
  motorcycle: {ids: [21], color: [255, 61, 99], dynamic: true}
  pedestrian: {ids: [2, 3, 4, 6], color: [0, 0, 230], dynamic: true}
  traffic_cone: {ids: [12], color: [47, 79, 79], thing: true}
  trailer: {ids: [22], color: [255, 140, 0], dynamic: true}
  truck: {ids: [23], color: [255, 99, 71], dynamic: true}
  driveable_surface: {ids: [24], color: [0, 207, 191]}
  other_flat: {ids: [25], color: [175, 0, 75]}
  sidewalk: {ids: [26], color: [75, 0, 75]}
  terrain: {ids: [27], color: [112, 180, 60]}
  manmade: {ids: [28], color: [222, 184, 135]}
  vegetation: {ids: [30], color: [0, 175, 0]}
ignore: [0, 1, 5, 7, 8, 10, 11, 13, 19, 20, 29, 31]
id_names:
  0: noise
  1: animal
  2: human.pedestrian.adult
  3: human.pedestrian.child
  4: human.pedestrian.construction_worker
  5: human.pedestrian.personal_mobility
  6: human.pedestrian.police_officer
  7: human.pedestrian.stroller
  8: human.pedestrian.wheelchair
  9: movable_object.barrier
  10: movable_object.debris
  11: movable_object.pushable_pullable
  12: movable_object.trafficcone
  13: static_object.bicycle_rack
  14: vehicle.bicycle
  15: vehicle.bus.bendy
  16: vehicle.bus.rigid
  17: vehicle.car
  18: vehicle.construction
  19: vehicle.emergency.ambulance
  20: vehicle.emergency.police
  21: vehicle.motorcycle
  22: vehicle.trailer
  23: vehicle.truck
  24: flat.driveable_surface
  25: flat.other
  26: flat.sidewalk
  27: flat.terrain
  28: static.manmade
  29: static.other
  30: static.vegetation
  31: vehicle.ego
# manmade also holds poles, signs and fences, and bicycles and motorcycles hold their riders.
maps:
  common:
    person: [pedestrian]
    vehicle: [
      bus, car, construction_vehicle, trailer, truck, vehicle.emergency.ambulance,
      vehicle.emergency.police
    ]
    vegetation: [vegetation]
    fence: [barrier]
    building: [manmade]
    bicycle/motorcycle: [bicycle, motorcycle]
    ground: [driveable_surface, other_flat, sidewalk, terrain]
  cross-7:
    car: [car, vehicle.emergency.police]
    person: [
      pedestrian, human.pedestrian.personal_mobility, human.pedestrian.stroller,
      human.pedestrian.wheelchair
    ]
    road: [driveable_surface]
    sidewalk: [sidewalk]
    terrain: [terrain]
    manmade: [manmade]
    vegetation: [vegetation]
  cross-10:
    car: [car]
    bicycle: [bicycle]
    motorcycle: [motorcycle]
    truck: [truck]
    other-vehicle: [
      bus, construction_vehicle, trailer, vehicle.emergency.ambulance, vehicle.emergency.police
    ]
    person: [pedestrian, human.pedestrian.personal_mobility]
    road: [driveable_surface]
    sidewalk: [sidewalk]
    terrain: [terrain]
    vegetation: [vegetation]
