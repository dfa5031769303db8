# %% [markdown]
# # A tour of lidartools from Python
# Run it as a script, or cell by cell in Jupyter or an editor. It writes into the current folder.

# %% Some data. For your own, use lidartools.open("semantickitti/").
import numpy as np

import lidartools

lidartools.simulate(scenes=8, frames=4, sensor="vlp32c").save("drives.h5")
frames = lidartools.open("drives.h5", labels="common")
first = frames[0]
print(len(frames), "frames; the first has", len(first["xyz"]), "points")

# %% What does it hold? A result has the keys of the command's JSON.
description = lidartools.describe(frames)
print({name: found["thin"] for name, found in description["coverage"].items() if found["thin"]})

# %% Is the validation set like the training set?
print(lidartools.distance(description, group="split"))

# %% What does a narrow range image cost? Functions chain as the commands do.
for width in (256, 1024):
    images = lidartools.project_range(frames, width=width)
    scores = lidartools.evaluate(lidartools.unproject(images, truth=True, method="knn"))
    print(f"width {width}: mIoU {scores['miou']:.3f} at best")

# %% Score arrays of your own: here, everything low is road and the rest is building.
guess = np.where(first["xyz"][:, 2] < -1.5, 40, 50)
mine = lidartools.from_arrays(
    first["xyz"],
    label=first["raw_label"],
    prediction=guess,
    sensor="vlp32c",
    label_set="semantickitti",
)
print(lidartools.evaluate(mine, by="range", labels="common"))

# %% Keep the results.
description.save("description.h5", "description.png")
lidartools.report(description, lidartools.distance(description), scores, output="report.html")
