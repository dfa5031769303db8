about: Ouster OS1-64, as in RELLIS-3D. Each unit carries its own beam table, so none is given.
height: 64
width: 2048
fov_up: 22.5
fov_down: -22.5
