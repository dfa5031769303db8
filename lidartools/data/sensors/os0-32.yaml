about: Ouster OS0-32. Units are calibrated one by one; the beams are those of
  OS-0-32-U1_v2.2.0_1024x10.json in the tests of ouster-lidar/ouster-sdk.
height: 32
width: 1024
fov_up: 43.9
fov_down: -45.4
beams: [
  43.88, 40.9, 37.94, 34.98, 32.06, 29.16, 26.25, 23.37, 20.51, 17.66, 14.81, 11.99, 9.17, 6.35,
  3.55, 0.72, -2.09, -4.9, -7.72, -10.55, -13.38, -16.22, -19.06, -21.92, -24.79, -27.68, -30.58,
  -33.49, -36.43, -39.39, -42.38, -45.4
]
