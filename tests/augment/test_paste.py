"""`augment --paste`, on a world so simple that what a sensor would record can be worked out."""

from pathlib import Path

import numpy as np
import pytest
from support import error, result, run, shell, write_frame

import lidartools

PERSON, ROAD, SIDEWALK, FENCE, POLE, SIGN = 30, 40, 48, 51, 80, 81
BEAMS, FIRINGS, GROUND = 32, 720, -1.7
#: The beams are uneven, and start above the origin, as KITTI's do.
SLOPES = np.tan(np.radians(np.linspace(5, -19, BEAMS) + 0.15 * np.sin(np.arange(BEAMS))))
START = 0.2
AZIMUTHS = (np.arange(FIRINGS) + 0.5) * 2 * np.pi / FIRINGS
SENSOR = f"height: {BEAMS}\nwidth: {FIRINGS}\nfov_up: 7\nfov_down: -19\n"
#: Upright cylinders: x, y, radius, from and to what height, raw id and instance.
DONOR = (1.0, 6.0, 0.3, 0.0, 1.8, PERSON, 1)
POSTS = [(8 * np.cos(a), 8 * np.sin(a), 0.08, 0.0, 4.0, FENCE, 0) for a in np.arange(0.1, 6.2, 0.3)]
OPTIONS = ("--sensor", "sensor.yaml")


def meet(x, y, radius, low, high, *_):
    """How far in plan each ray goes to a cylinder."""
    along = x * np.cos(AZIMUTHS) + y * np.sin(AZIMUTHS)
    inside = radius**2 - (x * x + y * y - along**2)
    reach = np.where((inside > 0) & (along > 0), along - np.sqrt(np.abs(inside)), 1e6)
    height = START + SLOPES[:, None] * reach - GROUND
    return np.where((height >= low) & (height <= high), reach, np.inf)


def record(solids):
    """Each ray's point and label word, beam by beam. The sidewalk is on the left."""
    reach = np.where(SLOPES < 0, (GROUND - START) / SLOPES, np.inf)[:, None].repeat(FIRINGS, 1)
    words = np.where(np.sin(AZIMUTHS) > 0.2, SIDEWALK, ROAD)[None].repeat(BEAMS, 0)
    for solid in solids:
        nearer = meet(*solid) < reach
        reach[nearer], words[nearer] = meet(*solid)[nearer], solid[5] | solid[6] << 16
    reach[reach > 40] = np.nan
    axes = reach * np.cos(AZIMUTHS), reach * np.sin(AZIMUTHS), START + SLOPES[:, None] * reach
    return np.stack(axes, axis=-1), words


def write(root, solids, scene="00", frame=0, brightness=0.9):
    """A ring of tall posts gives every beam some returns, so that the scan unfolds."""
    far = [(30 * np.cos(a), 30 * np.sin(a), 0.8, 0, 9, FENCE, 0) for a in (0.3, 2, 4, 6)]
    xyz, words = record([*solids, *far])
    seen = np.isfinite(xyz[..., 0])
    intensity = np.where(words[seen] & 0xFFFF == PERSON, brightness, 0.1)
    write_frame(root, words[seen], xyz[seen], scene=scene, frame=frame, intensity=intensity)
    Path("sensor.yaml").write_text(SENSOR)


def pasted(*sources, **options):
    return lidartools.augment(*sources, sensor="sensor.yaml", **{"paste": "person", **options})


def rays_of(xyz):
    """The ray that each point lies on, which it must, to a centimetre or two."""
    reach, azimuth = np.hypot(xyz[:, 0], xyz[:, 1]), np.arctan2(xyz[:, 1], xyz[:, 0]) % (2 * np.pi)
    misses = np.abs(START + SLOPES[:, None] * reach - xyz[:, 2])
    firing = np.rint(azimuth / (2 * np.pi) * FIRINGS - 0.5).astype(int)
    assert misses.min(axis=0).max() < 0.02
    assert np.abs(AZIMUTHS[firing] - azimuth).max() < 1e-4
    return misses.argmin(axis=0) * FIRINGS + firing


def new_objects(frame, known=1):
    return [frame["instance"] == n for n in np.unique(frame["instance"]) if n > known]


def centre_of(xyz):
    """Of a person, whose near side the points lie on."""
    middle = xyz[:, :2].mean(axis=0)
    return middle * (1 + 0.24 / np.linalg.norm(middle))


def test_an_object_is_recorded_as_the_sensor_would_record_it():
    write("d", [DONOR, *POSTS])
    before = lidartools.open("d", sensor="sensor.yaml")[0]
    old = dict(zip(rays_of(before["xyz"]).tolist(), before["xyz"].tolist(), strict=True))
    found, expected, against_sky, behind_posts = [], [], 0, 0
    for frame in pasted("d", copies=8):
        rays, is_new = rays_of(frame["xyz"]), frame["instance"] > 1
        assert (np.diff(rays) > 0).all(), "each ray has one point, in firing order"
        assert (frame["ring"] == rays // FIRINGS).all()
        assert frame["xyz"][~is_new].tolist() == [old[ray] for ray in rays[~is_new]]
        assert old.keys() <= set(rays.tolist())
        assert (frame["raw_label"][is_new] == PERSON).all()
        assert np.allclose(frame["intensity"][is_new], 0.9)
        for own in new_objects(frame):
            xyz = frame["xyz"][own]
            x, y = centre_of(xyz)
            assert y > 0.15 * np.hypot(x, y), "on the sidewalk, where the donor stood"
            assert np.hypot(x, y) > np.hypot(*DONOR[:2]) - 0.3, "never nearer than the donor"
            assert min(np.hypot(x - solid[0], y - solid[1]) for solid in [DONOR, *POSTS]) > 0.38
            assert xyz[:, 2].min() > GROUND - 0.02 and xyz[:, 2].max() < GROUND + 1.9
            for ray, point in zip(rays[own], xyz, strict=True):
                assert np.hypot(*point[:2]) < np.hypot(*old.get(ray, (99, 99))[:2]), "it is in view"
            true = record([DONOR, *POSTS, (x, y, *DONOR[2:6], 2)])[1].ravel() >> 16 == 2
            core = record([DONOR, *POSTS, (x, y, 0.12, 0.3, 1.6, PERSON, 2)])[1].ravel() >> 16 == 2
            assert set(np.flatnonzero(core)) <= set(rays[own]), "no ray passes through it"
            found.append(own.sum())
            expected.append(true.sum())
            against_sky += any(ray not in old for ray in rays[own])
            behind_posts += true.sum() < np.isfinite(meet(x, y, *DONOR[2:])).sum()
    assert len(found) >= 20 and against_sky and behind_posts
    assert sum(found) == pytest.approx(sum(expected), rel=0.12)


@pytest.mark.parametrize("organised", [False, True])
def test_columns_of_a_scan_stored_firing_by_firing(organised):
    xyz, words = record([DONOR, *POSTS])
    ring, firing = np.indices(words.shape)
    stamps = 1_700_000_000_000_000_000 + (FIRINGS - firing) * 1000 + ring
    is_person = words == PERSON | 1 << 16
    fields = {
        "ring": ring,
        "t": stamps,
        "shine": np.where(is_person, 7, 1),
        "range": np.nan_to_num(np.linalg.norm(xyz, axis=-1)) * 1000,
        "normal": np.where(is_person[..., None], -np.array([1, 6, 0]) / 37**0.5, (0, 0, 1.0)),
    }
    # The sensor turns clockwise.
    order = np.argsort(stamps.ravel())
    order = order if organised else order[np.isfinite(xyz[..., 0].ravel()[order])]
    xyz, words = np.nan_to_num(xyz).reshape(-1, 3)[order], words.ravel()[order]
    Path("sensor.yaml").write_text(SENSOR)
    scan = lidartools.from_arrays(
        xyz, label=words & 0xFFFF, instance=words >> 16, sensor="sensor.yaml",
        fields={name: v.reshape(-1, *v.shape[2:])[order] for name, v in fields.items()},
        label_set="semantickitti",
    )  # fmt: skip
    frame = lidartools.augment(scan, paste="person:6")[0]
    returned = frame["xyz"].any(axis=1)
    assert returned.sum() > xyz.any(axis=1).sum(), "some rays that met only sky now return"
    assert (len(returned) == len(xyz)) == organised
    assert (frame["t"][returned] == stamps.ravel()[rays_of(frame["xyz"][returned])]).all()
    assert (np.diff(frame["t"] // 1000) >= (0 if organised else -3)).all()
    assert len(new_objects(frame)) > 3
    for own in new_objects(frame):
        assert (frame["shine"][own] == 7).all()
        assert np.allclose(frame["range"][own], 1000 * np.linalg.norm(frame["xyz"][own], axis=1))
        towards = -centre_of(frame["xyz"][own])
        assert (frame["normal"][own][:, :2] @ towards / np.linalg.norm(towards) > 0.99).all()


def test_a_dark_part_casts_a_shadow_and_gives_no_points():
    write("empty", POSTS)
    xyz, words = record([DONOR, *POSTS])
    dark = np.isfinite(meet(1.0, 6.0, 0.15, 0.7, 1.3))
    seen = np.isfinite(xyz[..., 0]) & ~dark
    write_frame("dark", words[seen], xyz[seen])
    before = set(rays_of(lidartools.open("empty")[0]["xyz"]).tolist())
    frame = pasted("empty", paste_from="dark")[0]
    lost = np.array(sorted(before - set(rays_of(frame["xyz"]).tolist())))
    assert len(lost) > 5
    assert set(lost % FIRINGS) < set(rays_of(frame["xyz"][frame["instance"] > 0]) % FIRINGS)


def test_objects_without_ids_and_a_sign_on_its_post():
    post, sign = (-2.0, 5.8, 0.07, 0.0, 1.4, POLE, 0), (-2.0, 5.8, 0.3, 1.4, 1.9, SIGN, 0)
    write("d", [(*DONOR[:6], 0), post, sign, *POSTS])
    before, frame = lidartools.open("d")[0], pasted("d", paste="person:2,traffic-sign:1")[0]
    assert [set(frame["raw_label"][own]) for own in new_objects(frame, 0)] == [{PERSON}] * 2
    signs, posts = (
        frame["xyz"][(frame["raw_label"] == raw_id) & ~np.isin(frame["xyz"][:, 0], before["xyz"])]
        for raw_id in (SIGN, POLE)
    )
    assert np.linalg.norm(signs[:, :2].mean(axis=0) - posts[:, :2].mean(axis=0)) < 0.3
    assert posts[:, 2].min() < GROUND + 0.4 and signs[:, 2].min() > GROUND + 1.3


def test_a_half_hidden_object_is_not_taken():
    write("d", [DONOR, (0.75, 3.0, 0.25, 0.0, 3.0, FENCE, 0)])
    assert "seen well enough" in error("augment", "d", *OPTIONS, "--paste", "person", "-o", "a.h5")


@pytest.fixture
def splits():
    """People are told by their brightness. Scene 08 is the validation split."""
    write("d", [DONOR, *POSTS], "00", 0, brightness=0.5)
    write("d", POSTS, "01", 0)
    write("d", [(-1, *DONOR[1:]), *POSTS], "02", 0, brightness=0.75)
    write("d", [(2, *DONOR[1:]), *POSTS], "08", 0, brightness=1.0)


def brightnesses(frames, scene):
    own = [frame for frame in frames if frame["scene"] == scene]
    return {value for f in own for value in f["intensity"][f["raw_label"] == PERSON].tolist()}


def test_no_object_leaves_its_split_or_the_selection(splits):
    frames = list(pasted("d", copies=3))
    assert brightnesses(frames, "01") == {0.5, 0.75}
    assert brightnesses(frames, "08") == {1.0}
    assert brightnesses(pasted("d", scenes="00,01", copies=3), "01") == {0.5}
    assert brightnesses(pasted("d", scenes="01", paste_from="d", copies=3), "01") == {0.5, 0.75}
    options = "--scenes", "01", "--paste", "person", "-o", "a.h5"
    assert "no object to paste of person" in error("augment", "d", *OPTIONS, *options)
    done = run("augment", "d", *OPTIONS, *options, "--paste-from", "d/sequences/08")
    assert "no test of a model" in done.stderr
    assert brightnesses(lidartools.open("a.h5"), "01") == {1.0}


def test_a_model_has_seen_the_frames_that_gave_objects(splits):
    options = "--scenes", "01", "--paste", "person", "--paste-from", "d/sequences/02"
    run("augment", "d", *OPTIONS, *options, "-o", "a.h5")
    run("train", "a.h5", "--trees", 1, "--samples", 500, "-o", "model.h5")
    for scene, seen in (("02", 1), ("00", 0)):
        run("predict", "d", "--scenes", scene, "--model", "model.h5", "-o", f"{scene}.h5")
        assert result("evaluate", f"{scene}.h5")["frames_seen_in_training"] == seen


def test_threads_shards_pipes_and_epochs(splits):
    def points(source):
        return [frame["xyz"].tobytes() for frame in source]

    options = *OPTIONS, "--paste", "person"
    run("augment", "d", *options, "-j", 1, "-o", "one.h5")
    run("augment", "d", *options, "-j", 3, "-o", "three.h5")
    for shard in range(2):
        run("augment", "d", *options, "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    run("merge", "0.h5", "1.h5", "-o", "merged.h5")
    shell(
        "lidartools convert d --sensor sensor.yaml | lidartools augment --paste person -o pipe.h5"
    )
    frames = pasted("d")
    first = points(frames)
    for name in ("one", "three", "merged", "pipe"):
        assert points(lidartools.open(f"{name}.h5")) == first, name
    frames.set_epoch(1)
    assert not set(points(frames)) & set(first)


def test_thin_means_what_describe_says():
    write("d", [DONOR, *POSTS])
    coverage = result("describe", "d")["coverage"]
    assert coverage["person"]["thin"] and not coverage["fence"]["thin"]
    said = run("augment", "d", *OPTIONS, "--paste", "thin", "-o", "a.h5").stderr
    assert "pasting person: 1 object from 1 frame, on sidewalk" in said
    assert "not pasting car, bicycle" in said and "fence" not in said


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--paste", "people"], 2, "has no class 'people'"),
        (["--paste", "person:0"], 2, "1 to 50 objects"),
        (["--paste", "person,"], 2, "names of classes"),
        (["--paste", "road"], 1, "surfaces, not objects"),
        (["--flip", "--paste-from", "d"], 2, "--paste"),
        (["--paste", "person", "--paste-from", "common.h5"], 1, "--labels common"),
        (["--paste", "person", "--paste-from", "bare"], 1, "no labels"),
    ],
)
def test_refusals(options, status, words):
    write("d", [DONOR, *POSTS])
    write_frame("bare", xyz=lidartools.open("d")[0]["xyz"])
    lidartools.open("d", labels="common", sensor="sensor.yaml").save("common.h5")
    assert words in error("augment", "d", *OPTIONS, *options, "-o", "a.h5", status=status)


def test_a_map_is_refused():
    lidartools.from_arrays(np.eye(3), label=[30] * 3, label_set="semantickitti").save("map.h5")
    assert "is a map" in error("augment", "map.h5", "--paste", "person", "-o", "a.h5")


def test_real_scans_still_unfold_without_their_rings(kitti):
    frames = lidartools.augment(kitti, scenes="07", frames="0:2", paste="person:8,car:8")
    frames.save("out", to="semantickitti")
    unfolded = lidartools.project_range("out", rows="ring")
    before = lidartools.open(kitti, scenes="07", frames="0:2")
    for old, new, image in zip(before, frames, unfolded, strict=True):
        assert "ring" not in image and (image["row"] == new["ring"]).all()
        assert len(new_objects(new, old["instance"].max())) >= 4
