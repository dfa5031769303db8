about: Hesai PandarXT-16. The beams are from correction/angle_correction in
  HesaiTechnology/HesaiLidar_SDK_2.0.
height: 16
width: 2000
fov_up: 15
fov_down: -15
beams: [
  15, 13, 11, 9, 7, 5, 3, 1, -1, -3, -5, -7, -9, -11, -13, -15
]
