about: SemanticPOSS, as CENet and CoSMix merge it
family: semanticposs
rule: semantickitti
classes:
  person: {ids: [4, 5], color: [255, 30, 30], dynamic: true}
  rider: {ids: [6], color: [255, 40, 200], dynamic: true}
  car: {ids: [7], color: [100, 150, 245], dynamic: true}
  trunk: {ids: [8], color: [135, 60, 0]}
  plants: {ids: [9], color: [0, 175, 0]}
  traffic sign: {ids: [10, 11, 12], color: [255, 0, 0]}
  pole: {ids: [13], color: [255, 240, 150]}
  trashcan: {ids: [14], color: [125, 255, 0]}
  building: {ids: [15], color: [255, 200, 0]}
  cone/stone: {ids: [16], color: [50, 255, 255]}
  fence: {ids: [17], color: [255, 120, 50]}
  bike: {ids: [21], color: [100, 230, 245]}
  ground: {ids: [22], color: [128, 128, 128]}
# 1 and 18 to 20 are undocumented, but occur.
ignore: [0, 1, 2, 3, 18, 19, 20]
id_names: {0: unlabeled, 4: 1 person, 5: 2+ person, 10: traffic sign 1, 11: traffic sign 2,
           12: traffic sign 3}
maps:
  common:
    person: [person]
    rider: [rider]
    vehicle: [car]
    traffic-sign/pole: [traffic sign, pole]
    trunk: [trunk]
    vegetation: [plants]
    fence: [fence]
    building: [building]
    bicycle/motorcycle: [bike]
    ground: [ground]
