"""The evidence of objects, on a street of boxes whose sizes are known."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from support import IDENTITY, error, result, write_frame

CAR, MOVING_CAR, TRUCK, MOTORCYCLE, PERSON, ROAD = 10, 252, 18, 15, 30, 40
SIZES = {CAR: (4.2, 1.8, 1.5), TRUCK: (8.0, 2.5, 3.2), PERSON: (0.5, 0.4, 1.7)}
FLOOR = -1.7


@dataclass(frozen=True)
class Box:
    label: int
    instance: int
    x: float
    y: float
    size: tuple
    lift: float = 0.0

    def points(self, count=300):
        random = np.random.default_rng(self.instance)
        size = np.array(self.size) * random.uniform(0.96, 1.04, 3)
        corner = self.x - size[0] / 2, self.y - size[1] / 2, FLOOR + 0.1 + self.lift
        return random.random((count, 3)) * (size - (0, 0, 0.1)) + corner


def street():
    """Twelve cars, four trucks and five people."""
    rows = [(CAR, 6, 8, 12), (CAR, 6, -8, 12), (TRUCK, 4, 18, 18), (PERSON, 5, -16, 12)]
    places = [(label, step * n - 30, y) for label, count, y, step in rows for n in range(count)]
    return [Box(label, n, x, y, SIZES[label]) for n, (label, x, y) in enumerate(places, 1)]


def write(*frames, ids=True, shuffled=None):
    x, y = np.mgrid[-40:40:0.8, -24:24:0.8].reshape(2, -1) + 0.1
    road = np.column_stack([x, y, np.full(len(x), FLOOR)])
    for number, boxes in enumerate(frames):
        words = [np.full(300, box.label | (box.instance << 16) * ids) for box in boxes]
        words = np.concatenate([np.full(len(road), ROAD), *words])
        xyz = np.concatenate([road, *(box.points() for box in boxes)])
        if number == shuffled:
            dense = np.random.default_rng(0).random((60_000, 3)) * (20, 20, 3) + (2, 2, FLOOR)
            xyz, words = dense, np.random.default_rng(0).choice([CAR, ROAD], 60_000, p=[0.1, 0.9])
        folder = write_frame("data", words, xyz, frame=number)
    (folder / "poses.txt").write_text(f"{IDENTITY}\n" * len(frames))
    (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")


def changed(boxes, number, **changes):
    return [replace(box, **changes) if box.instance == number else box for box in boxes]


def suspects(*options):
    return result("audit", "data", "--evidence", "objects", *options)["suspects"]


def is_at(suspect, box):
    return np.hypot(suspect["centre"][0] - box.x, suspect["centre"][1] - box.y) < box.size[0] / 2


@pytest.mark.parametrize("ids", [True, False])
def test_objects_that_fit_their_classes_are_not_doubted(ids):
    write(street(), street(), street(), ids=ids, shuffled=1)
    assert suspects() == []


def test_a_rare_object_that_looks_only_like_a_few_half_hidden_cars_is_faint():
    places = [(x, y) for x in range(-35, 36, 10) for y in (-20, -14, 14, 20)]
    sizes = [(1.8, 0.8, 1.5)] * 6 + [SIZES[CAR]] * 26
    boxes = [Box(CAR, n + 1, *places[n], size) for n, size in enumerate(sizes)]
    write(changed(changed(boxes, 3, label=MOTORCYCLE), 10, label=TRUCK))
    scores = {suspect["label"]: suspect["score"] for suspect in suspects()}
    assert scores["truck"] > 0.5 > scores.get("motorcycle", 0)


@pytest.mark.parametrize("ids", [True, False])
def test_a_car_that_is_a_truck_in_every_frame_is_one_suspect(ids):
    write(*[changed(street(), 3, label=TRUCK)] * 3, ids=ids)
    (found,) = suspects()
    assert is_at(found, street()[2])
    assert (found["label"], found["suggested"], found["points"]) == ("truck", "car", 300)
    assert (len(found["frames"]), found["total_points"]) == (3, 900)
    assert "1.5 m high" in found["evidence"]


def test_wrong_objects_do_not_hide_by_being_most_of_their_class():
    boxes = [box for box in street() if box.label != TRUCK]
    write([replace(box, label=TRUCK) if box.instance in (2, 5, 9) else box for box in boxes])
    assert [(found["label"], found["suggested"]) for found in suspects()] == [("truck", "car")] * 3


def test_an_object_too_large_for_its_class_is_given_the_class_that_it_fits():
    write(changed(street(), 14, label=CAR))
    (found,) = suspects()
    assert (found["label"], found["suggested"]) == ("car", "truck")
    assert is_at(found, street()[13])


def test_the_only_object_of_its_class_is_not_doubted_for_that():
    write([box for box in street() if box.label != TRUCK or box.instance == 13])
    assert suspects() == []


def test_an_object_in_the_air():
    write(changed(street(), 18, lift=4.0))
    (found,) = suspects()
    assert (found["label"], found["suggested"]) == ("person", None)
    assert "floats 4.1 m above the ground" in found["evidence"]


def test_an_instance_with_two_classes():
    car = street()[0]
    write([*street(), replace(car, label=PERSON, x=car.x + 2.2, size=(0.4, 1.0, 1.0))][::-1])
    words = np.fromfile(path := "data/sequences/00/labels/000000.label", "<u4")
    words[np.flatnonzero(words == PERSON | 1 << 16)[100:]] = 0
    words.tofile(path)
    (found,) = suspects()
    assert (found["label"], found["suggested"], found["points"]) == ("person", "car", 100)
    assert "instance 1, which is mostly car" in found["evidence"]


def test_an_instance_that_changes_its_class_as_it_drives():
    def frame(number):
        label = PERSON if number == 2 else MOVING_CAR
        # Its shape is like no other, so only its id can tell.
        return [*street(), Box(label, 40, 3.0 * number - 6, 0, (0.6, 0.6, 0.6))]

    write(*map(frame, range(5)))
    (found,) = suspects()
    assert (found["label"], found["suggested"], found["frames"]) == ("person", "car", ["000002"])
    assert "Instance 40 is car in 4 of the 4" in found["evidence"]


def test_an_instance_in_two_places():
    write(changed(street(), 6, instance=1))
    (found,) = suspects()
    assert "Instance 1 is in two places, and most of it is 60 m away" in found["evidence"]


def test_each_raw_label_may_count_its_ids_from_one():
    boxes = changed(changed(street(), 6, instance=1, label=MOVING_CAR), 17, instance=1)
    write(boxes, boxes, boxes)
    assert suspects() == []


def test_ids_that_differ_from_frame_to_frame_are_not_taken_for_tracks():
    wrong = changed(street(), 3, label=TRUCK)
    orders = [np.random.default_rng(seed).permutation(len(wrong)) + 1 for seed in range(4)]
    write(*([replace(b, instance=n) for b, n in zip(wrong, o, strict=True)] for o in orders))
    (found,) = suspects()
    assert is_at(found, street()[2]) and len(found["frames"]) == 4


def test_labels_without_objects_say_so():
    write([])
    assert "no object" in error("audit", "data", "--evidence", "objects")
