about: Ouster OS2-32. Units are calibrated one by one; the beams are those of
  OS-2-32-U0_v2.0.0_1024x10.json in the tests of ouster-lidar/ouster-sdk.
height: 32
width: 1024
fov_up: 10.9
fov_down: -10.5
beams: [
  10.87, 10.24, 9.56, 8.88, 8.2, 7.52, 6.83, 6.14, 5.44, 4.76, 4.06, 3.35, 2.66, 1.96, 1.27, 0.56,
  -0.12, -0.83, -1.51, -2.22, -2.92, -3.61, -4.32, -5.02, -5.7, -6.4, -7.08, -7.77, -8.47, -9.14,
  -9.82, -10.48
]
