"""CRSs are compared by meaning."""

import pytest

from lidartools.core.crs import crs_in_metres, crs_name, same_crs

pyproj = pytest.importorskip("pyproj")

# Among them are systems with north first, in feet, in degrees and with heights.
CODES = ["2154", "2193", "31467", "2994", "26912", "32612", "4326", "4269", "27700", "6350+5703"]


def spellings(code):
    crs = pyproj.CRS(f"EPSG:{code}")
    return [f"EPSG:{code}", *(crs.to_wkt(v) for v in ("WKT2_2019", "WKT1_GDAL", "WKT1_ESRI"))]


@pytest.mark.parametrize("code", CODES)
def test_every_spelling_of_a_crs_is_that_crs_and_no_other(code):
    for text in spellings(code):
        assert [other for other in CODES if same_crs(text, f"EPSG:{other}")] == [code]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("EPSG:2154", None, True),
        ("EPSG:2154", 'LOCAL_CS["Unknown",UNIT["metre",1]]', True),
        ("EPSG:2154", "EPSG:2154+5720", True),
        ("EPSG:2154+5721", "EPSG:2154+5720", False),
        ("EPSG:4326", "OGC:CRS84", True),
        ("EPSG:26912", "+proj=utm +zone=12 +ellps=GRS80 +towgs84=0,0,0", True),
        ("EPSG:26912", "+proj=utm +zone=13 +ellps=GRS80", False),
        ("EPSG:26912", "+proj=utm +zone=12 +ellps=clrk66", False),
        ("EPSG:2993", "EPSG:2994", False),
        ("EPSG:2154", "no such thing", False),
    ],
)
def test_what_a_crs_leaves_open_agrees_with_anything(first, second, same):
    assert same_crs(first, second) == same_crs(second, first) == same


def test_units_may_differ_for_those_who_work_in_metres():
    assert same_crs("EPSG:2993", "EPSG:2994", any_unit=True)
    assert same_crs("EPSG:2994+6360", crs_in_metres("EPSG:2994+6360"), any_unit=True)
    assert not same_crs("EPSG:2994", "EPSG:2913", any_unit=True)


def test_names_are_short():
    assert crs_name(spellings("32612")[2]) == "WGS 84 / UTM zone 12N (EPSG:32612)"
    assert crs_name("EPSG:2154+5720").endswith("(EPSG:2154+5720)")
    assert crs_name(None) == "no CRS"
