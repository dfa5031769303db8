about: SensatUrban, where 0 is a class
family: sensaturban
classes:
  ground: {ids: [0], color: [150, 140, 160]}
  high vegetation: {ids: [1], color: [0, 175, 0]}
  buildings: {ids: [2], color: [255, 200, 0]}
  walls: {ids: [3], color: [255, 120, 50]}
  bridge: {ids: [4]}
  parking: {ids: [5], color: [103, 94, 125]}
  rail: {ids: [6]}
  traffic roads: {ids: [7], color: [87, 57, 90]}
  street furniture: {ids: [8]}
  cars: {ids: [9], color: [100, 150, 245], dynamic: true}
  footpath: {ids: [10], color: [82, 92, 160]}
  bikes: {ids: [11], color: [100, 230, 245], dynamic: true}
  water: {ids: [12], color: [30, 90, 200]}
maps:
  common:
    vehicle: [cars]
    vegetation: [high vegetation]
    fence: [walls]
    building: [buildings]
    bicycle/motorcycle: [bikes]
    ground: [ground, parking, traffic roads, footpath]
