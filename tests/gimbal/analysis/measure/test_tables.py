import re

import numpy as np
import pytest

from gimbal.analysis.measure.measuring import measure
from gimbal.analysis.measure.options import Options
from gimbal.analysis.measure.sightings import length, read_bearings
from gimbal.analysis.measure.smoother import Smoother
from gimbal.errors import InputError
from gimbal.sim.scenario import Scenario

PLACES = (0.0, 0.0, 0.0), (300.0, -40.0, 5.0)
TWO = Options(at=PLACES)
TIMES = np.arange(0, 40, 0.05)


def circling(times):
    return np.column_stack([150 * np.sin(times / 5), 600 + 80 * np.cos(times / 7), 150 + 50 * np.sin(times / 3)])


def errors(flight, truth=circling):
    return length(flight.positions - truth(flight.times))


def events(measurement):
    return {event.name: event.time for event in measurement.events}


@pytest.mark.parametrize("late", [0, 0.013, -7.31, 1.8e9])
def test_the_clocks_offset_is_found_whatever_it_is(table, late):
    other = np.arange(3.01, 38, 1 / 30)
    sources = table(TIMES, circling(TIMES), PLACES[0]), table(other, circling(other), PLACES[1], late=late)
    result = measure(sources, TWO)
    assert abs(result.stations[1].offset + late) < 0.004
    assert np.median(errors(result.flight)) < 0.1
    assert not result.warnings


@pytest.mark.parametrize("seed", range(4))
def test_sigma_covers_the_errors_at_any_site(table, seed):
    random = np.random.default_rng(seed)
    places = random.uniform((-500, -200, -10), (500, 300, 30), (2 + seed % 2, 3))
    flaws = {"noise": 10 ** random.uniform(-3, -1.5)}
    sources = [
        table(TIMES, circling(TIMES), place + random.normal(0, 0.1, 3), turn=random.normal(0, 0.05), late=n, **flaws)
        for n, place in enumerate(places)
    ]
    flight = measure(sources, Options(at=tuple(map(tuple, places)))).flight
    assert np.mean(errors(flight) < 3 * flight.sigma) > 0.95
    assert np.median(flight.sigma) < 15 * np.median(errors(flight))


def test_a_straight_flight_cannot_show_the_clocks_and_says_so(table):
    def straight(times):
        return np.array([-200, 700, 150]) + np.outer(times, np.subtract(*PLACES[::-1]) / 30)

    sources = [table(TIMES, straight(TIMES), place, late=0.3 * n) for n, place in enumerate(PLACES)]
    result = measure(sources, TWO)
    assert "--clock-sigma" in " ".join(result.warnings)
    assert (errors(result.flight, straight) < 3 * result.flight.sigma).all()


def test_poor_geometry_is_named_and_widens_sigma(table):
    def crossing(times):  # over the line through both stations, at 20 s
        return np.column_stack([600 + 0 * times, 25 * (times - 20) - 80, 30 + 10 * np.sin(times)])

    result = measure([table(TIMES, crossing(TIMES), place) for place in PLACES], TWO)
    flight = result.flight
    ((start, end),) = flight.spans(flight.poor)
    assert 13 < start < 17 and 23 < end < 27
    assert f"cross at under 10° at {start:.1f} to {end:.1f} s" in result.warnings[0]
    assert np.interp(20, flight.times, flight.sigma) > 3 * flight.sigma[40]


def test_a_station_on_another_target_and_a_long_gap_give_no_false_path(table):
    astray = circling(TIMES) + np.outer((TIMES > 10) & (TIMES < 16), (0, 0, 25))
    astray[[50, 600]] += 40
    kept = (TIMES < 25) | (TIMES > 32)
    result = measure([table(TIMES[kept], circling(TIMES[kept]), PLACES[0]), table(TIMES, astray, PLACES[1])], TWO)
    assert errors(result.flight).max() < 1.5
    assert not ((result.flight.times > 27.5) & (result.flight.times < 29.5)).any()
    assert "not all on the same thing at 10" in " ".join(result.warnings)


@pytest.mark.parametrize("truth", [circling, lambda times: Scenario.load("airdrop").positions(times, "load")])
def test_a_station_aligned_to_magnetic_north_is_named_and_turned_back(table, truth):
    result = measure([table(TIMES, truth(TIMES), place, turn=3.0 * n) for n, place in enumerate(PLACES)], TWO)
    assert re.match(r"station1.csv: turned by (2.9|3.0)", result.warnings[0])
    assert np.median(errors(result.flight, truth)) < 2


def test_a_rockets_events_and_figures_come_from_its_motion(table):
    scenario, times = Scenario.load("rocket"), np.arange(0, 56, 0.04)
    points = scenario.positions(times)
    result = measure([table(times, points, place) for place in PLACES], TWO)
    landed = times[np.flatnonzero(np.diff(points[:, 2]))[-1]]
    true = {"lift-off": 1.5, "burnout": 3.5, "apogee": times[points[:, 2].argmax()], "touchdown": landed}
    found = events(result)
    assert 10 < found.pop("canopy opening") < found.pop("canopy full") < 12.5
    assert found == pytest.approx(true, abs=0.06)
    figures = result.figures
    assert figures.height(figures.highest).value == pytest.approx(np.ptp(points[:, 2]), abs=0.1)
    assert (figures.descent.rate.value, figures.descent.drift.value) == pytest.approx((6, 2), rel=0.01)
    assert figures.descent.course == pytest.approx(90, abs=1)
    assert figures.landing.position == pytest.approx(points[-1], abs=0.2)


def test_a_landing_behind_trees_is_projected_to_the_ground_if_that_is_known(table):
    scenario, times = Scenario.load("airdrop"), np.arange(0, 22, 0.1)
    sources = [table(times, scenario.positions(times, "load"), place) for place in PLACES]
    assert measure(sources, TWO).figures.landing is None
    figures = measure(sources, Options(at=PLACES, ground=2.5)).figures
    assert figures.projected
    assert figures.landing.position == pytest.approx(scenario.positions(30, "load")[0], abs=0.5)


@pytest.mark.parametrize(("end", "ground"), [(22, 1500), (30, 1500), (30, -60)])
def test_a_ground_that_the_flight_belies_is_refused(table, end, ground):
    scenario, times = Scenario.load("airdrop"), np.arange(0, end, 0.1)
    sources = [table(times, scenario.positions(times, "load"), place) for place in PLACES]
    with pytest.raises(InputError, match="not the sea"):
        measure(sources, Options(at=PLACES, ground=ground))


@pytest.mark.parametrize(("end", "landed"), [(25.6, None), (26.3, pytest.approx(25.4, abs=0.05))])
def test_a_record_that_ends_just_after_the_landing_keeps_its_figures(table, end, landed):
    scenario, times = Scenario.load("airdrop"), np.arange(0.04, end, 1 / 15)
    result = measure([table(times, scenario.positions(times, "load"), place, noise=2e-4) for place in PLACES], TWO)
    assert result.figures.descent.rate.value == pytest.approx(7, rel=0.002)
    assert events(result).get("touchdown") == landed


def test_by_angles_alone_a_rocket_has_a_burnout_and_a_multirotor_has_none(table):
    rocket = Scenario.load("rocket").positions(TIMES)
    heights = np.interp(TIMES, [2, 6, 15, 16, 22, 24, 40], [0, 8, 8, 20, 45, 30, 10])
    multirotor = np.column_stack([0 * TIMES, 200 + 0 * TIMES, heights])
    assert events(measure([table(TIMES, rocket, PLACES[0])]))["burnout"] == pytest.approx(3.5, abs=0.1)
    assert list(events(measure([table(TIMES, multirotor, PLACES[0])]))) == ["lift-off"]


def test_a_flight_that_only_circles_has_no_events(table):
    assert events(measure([table(TIMES, circling(TIMES), place) for place in PLACES], TWO)) == {}


@pytest.mark.parametrize(
    ("options", "named"), [({"plane": (0, 800, 90)}, "vertical plane"), ({"ground": 2.6}, "touchdown on ground")]
)
def test_one_station_says_what_it_assumed(table, options, named):
    times, hill = np.arange(0, 30, 0.04), (140, 0, 60)
    points = Scenario.load("airdrop").positions(times, "load")
    result = measure([table(times, points, hill)], Options(at=(hill,), **options))
    assert named in result.basis
    assert result.figures.descent.rate.value == pytest.approx(7, rel=0.02)
    assert result.figures.landing.position == pytest.approx(points[-1], abs=4)


def test_one_station_without_a_range_gives_angles_alone(table):
    result = measure([table(TIMES, circling(TIMES), PLACES[0])])
    assert (result.figures, result.range_from) == (None, "")
    assert result.angles.at(20.0) == pytest.approx((347.76, 17.49), abs=0.01)


@pytest.mark.parametrize("count", [1, 2, 4, 11])
def test_a_few_sightings_are_measured_or_refused_in_words(table, count):
    times = 5.0 * np.arange(count) / 4
    sources = [table(times, circling(times), place) for place in PLACES]
    assert len(measure(sources[:1]).angles.times) == count
    if count < 2:
        with pytest.raises(InputError, match="while another station did"):
            measure(sources, TWO)
    else:
        assert errors(measure(sources, TWO).flight).max() < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one --at EAST,NORTH,UP for each table"),
        ({"at": PLACES[::-1]}, "do not cross in front"),
        ({"at": (PLACES[0], PLACES[0])}, "same place"),
        ({"at": PLACES, "size": 2}, "for one station"),
        ({"at": PLACES, "start": 90}, "between --start and --end"),
    ],
)
def test_wrong_options_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        measure([table(TIMES, circling(TIMES), place) for place in PLACES], Options(**options))


def test_a_table_reads_the_same_as_a_spreadsheet_saves_it(tmp_path):
    (clean := tmp_path / "clean.csv").write_text("time,bearing,elevation\n0,359.5,1\n0.5,,\n1,0.5,2.5\n")
    saved = "\ufeffMast 2;;\r\nElevation (deg);Time (ms);Bearing (deg)\r\n2,5;1000;0,5\r\n;;\r\n1;0;-0,5\r\n"
    (other := tmp_path / "saved.csv").write_bytes(saved.encode())
    assert read_bearings(other).times.tolist() == read_bearings(clean).times.tolist() == [0, 1]
    assert read_bearings(other).directions == pytest.approx(read_bearings(clean).directions)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,10,5\n1,10,95", "line 3: elevation 95"),
        ("0,10,5\n0,11,5", "comes twice"),
        ("0,10,5\n,11,5", "no time"),
        ("0,10,5\n1e6,11,5", "a day at most"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, rows, message):
    (path := tmp_path / "bad.csv").write_text(f"time,bearing,elevation\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_bearings(path)


def test_the_smoothers_variance_is_that_of_its_errors():
    times, random = np.arange(0, 60, 0.1), np.random.default_rng(1)
    smoother = Smoother(times, circling(times) + random.normal(0, 0.5, (600, 3)), np.full(600, 4.0), 0.1)
    misses = smoother.at(times) - circling(times)
    assert misses.std() < 0.2
    assert 0.6 < np.sqrt(np.mean(misses**2 / smoother.variance(times))) < 1.2
