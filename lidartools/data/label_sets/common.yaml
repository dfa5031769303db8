about: Ten classes for comparing datasets, after Gao et al. Each label set holds its own map.
family: common
classes:
  person: {ids: [1], color: [255, 30, 30], dynamic: true}
  rider: {ids: [2], color: [255, 40, 200], dynamic: true}
  vehicle: {ids: [3], color: [100, 150, 245], dynamic: true}
  traffic-sign/pole: {ids: [4], color: [255, 240, 150]}
  trunk: {ids: [5], color: [135, 60, 0]}
  vegetation: {ids: [6], color: [0, 175, 0]}
  fence: {ids: [7], color: [255, 120, 50]}
  building: {ids: [8], color: [255, 200, 0]}
  bicycle/motorcycle: {ids: [9], color: [100, 230, 245], thing: true}
  ground: {ids: [10], color: [150, 140, 160]}
ignore: [0]
