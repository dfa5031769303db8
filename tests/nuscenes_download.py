"""A small nuScenes download and a model's results for it, in the forms that the devkit reads."""

import json
from pathlib import Path

import numpy as np
from writers import made

from lidartools.core.label_files import load_label_set

LABELS = load_label_set("nuscenes")
_STILL = {"translation": [0, 0, 0], "rotation": [1, 0, 0, 0]}


def _frame(random, left_out):
    """Ids, their panoptic values, and predicted panoptic values, for segments of any size."""
    raw = random.choice([i for i in range(32) if LABELS.ids[i] not in left_out], 60)
    thing = np.array([0 < LABELS.ids[i] <= 10 for i in raw])
    segment = np.repeat(np.arange(60), random.integers(3, 80, 60))
    truth = (1000 * raw + thing * np.arange(1, 61))[segment]
    truth[thing[segment] & (random.random(len(segment)) < 0.2)] = 0
    classes = np.array([LABELS.ids[i] or 15 for i in raw])
    wrong = random.random(len(segment)) < random.random(60)[segment] ** 2
    seen = np.where(wrong, np.roll(segment, 70), segment)
    return raw[segment], truth, (1000 * classes + (classes <= 10) * np.arange(1, 61))[seen]


def write_download(root, results, seed=0, left_out=(5,), channels=("LIDAR_TOP",)):
    """Two scenes of three key frames. The classes `left_out` are in neither truth nor results."""
    random, root, results = np.random.default_rng(seed), Path(root), Path(results)
    scenes = ["scene-0103", "scene-0916"]
    tokens = {f"{scene}{n}": scene for scene in scenes for n in range(3)}
    following = dict(zip(tokens, [*list(tokens)[1:], ""], strict=True))
    tables = {name: [] for name in ("sample_data", "lidarseg", "panoptic")}
    for time, sample in enumerate(tokens):
        raw, truth, predicted = _frame(random, left_out)
        for position, channel in enumerate(channels):
            token, file = sample + channel, f"samples/{channel}/{sample}.pcd.bin"
            rows = random.uniform([-40, -40, -2, 0, 0], [40, 40, 0, 255, 0], (len(raw), 5))
            rows[:, 4] = position
            rows.astype("f4").tofile(made(root / file))
            tables["sample_data"].append(
                {"token": token, "sample_token": sample, "timestamp": time, "is_key_frame": True}
                | {"calibrated_sensor_token": channel, "ego_pose_token": "e", "filename": file}
            )
            for kind, ending in (("lidarseg", "bin"), ("panoptic", "npz")):
                name = f"{kind}/v1.0-mini/{token}_{kind}.{ending}"
                tables[kind].append({"token": token, "sample_data_token": token, "filename": name})
            raw.astype("u1").tofile(made(root / tables["lidarseg"][-1]["filename"]))
            np.savez(made(root / tables["panoptic"][-1]["filename"]), data=truth.astype("u2"))
            classes = (predicted // 1000).astype("u1")
            classes.tofile(made(results / f"lidarseg/mini_val/{token}_lidarseg.bin"))
            panoptic = made(results / f"panoptic/mini_val/{token}_panoptic.npz")
            np.savez(panoptic, data=predicted.astype("u2"))
    tables |= {
        "sensor": [{"token": c, "channel": c, "modality": "lidar"} for c in channels],
        "calibrated_sensor": [{"token": c, "sensor_token": c, **_STILL} for c in channels],
        "ego_pose": [{"token": "e", **_STILL}],
        "scene": [
            {"token": scene, "name": scene, "nbr_samples": 3}
            | {"first_sample_token": f"{scene}0", "last_sample_token": f"{scene}2"}
            for scene in scenes
        ],
        "sample": [
            {"token": token, "scene_token": scene, "next": following[token]}
            for token, scene in tokens.items()
        ],
        "category": [{"token": n, "name": n, "index": i} for i, n in LABELS.id_names.items()],
    }
    for name, rows in tables.items():
        made(root / f"v1.0-mini/{name}.json").write_text(json.dumps(rows))
