about: >-
  A reconstruction of the Level 2 labels of Gao et al. Their Fig. 4 gives the merge, and their
  text names only the classes. The Makefile adds SemanticKITTI's terrain to one of these lists.
classes:
  person: {color: [255, 30, 30], dynamic: true, from: [person]}
  rider: {color: [255, 40, 200], dynamic: true, from: [rider, bicyclist, motorcyclist]}
  vehicle: {color: [100, 150, 245], dynamic: true, from: [car, cars, truck, other-vehicle]}
  traffic-sign/pole: {color: [255, 240, 150], from: [pole, traffic-sign, traffic sign]}
  trunk: {color: [135, 60, 0], from: [trunk]}
  vegetation: {color: [0, 175, 0], from: [vegetation, plants, high vegetation, low vegetation]}
  fence: {color: [255, 120, 50], from: [fence]}
  building: {color: [255, 200, 0], from: [building, buildings]}
  bicycle/motorcycle: {color: [100, 230, 245], from: [bicycle, motorcycle, bike]}
  ground: {color: [150, 140, 160], from: [ground, road, parking, sidewalk, other-ground]}
ignore: [trashcan, cone/stone, hard scape, scanning artefacts]
