import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gimbal.errors import InputError
from gimbal.uav.trajectory.route import read_obstacles, read_route


def saved(folder, text):
    path = folder / "table.csv"
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n0,0,1\n2.5,-3,1\n",
        "0,0,1\n2.5,-3,1",
        "id,x,y,z,remarks\n1,0,0,1,take off\n2,2.5,-3,1,\n",
        "\ufeffSurvey route\r\nZ (m);X (m);Y (m)\r\n1;0;0\r\n\r\n1;2,5;-3\r\n",
        "name\tx_m\ty_m\tz_m\nhome\t0\t0\t1\nmast\t2.5\t-3\t1\n",
    ],
)
def test_files_as_people_save_them_give_the_same_route(tmp_path, text):
    assert read_route(saved(tmp_path, text)).points.tolist() == [[0, 0, 1], [2.5, -3, 1]]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.tuples(*[st.floats(0, 1e6)] * 4), min_size=2, max_size=5))
def test_written_waypoints_come_back(tmp_path_factory, rows):
    text = "x,y,z,yaw\n" + "\n".join(",".join(map(repr, row)) for row in rows)
    route = read_route(saved(tmp_path_factory.mktemp("route"), text))
    assert np.column_stack([route.points, np.degrees(route.yaws)]) == pytest.approx(np.array(rows))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_route, "x,y,z\n0,0,1\n", "at least two"),
        (read_route, "x,y\n0,0\n1,1\n", "no column is called z"),
        (read_route, "x,y,z\n0,0,1\n1,1,-5\n", "line 3: z is below the ground"),
        (read_route, "x,y,z (ft)\n0,0,1\n1,1,5\n", "must be in m"),
        (read_route, "x,y,z,heading\n0,0,1,0\n1,1,5,0\n", "unknown column 'heading'"),
        (read_route, "x,y,z,time\n0,0,1,2\n1,1,5,2\n", "line 3: time must be later"),
        (read_route, "x,y,z\n0,0,1\n1e300,1,5\n", "line 3: x is beyond"),
        (read_route, "0,0,1\n" * 5001, "the limit is 5,000"),
        (read_obstacles, "x,y,z,radius\n0,0,1,0\n", "line 2: radius must be above 0"),
        (read_obstacles, "x,y,z,radius,top\n0,0,3,1,2\n", "top is below z"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_mistakes_are_named(tmp_path, read, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, text))


def test_an_obstacle_without_a_top_is_a_ball(tmp_path):
    obstacles = read_obstacles(saved(tmp_path, "x,y,z,radius,top\n0,0,1,2,5\n0,0,3,1,\n"))
    assert obstacles.height.tolist() == [4, 0]


def test_an_obstacle_named_with_a_hash_is_kept(tmp_path):
    (path := tmp_path / "obstacles.csv").write_text("name,x,y,z,radius\n,m,m,m,m\n#1 mast,5,0,0,1\ntree,9,9,0,2\n")
    assert read_obstacles(path).radius.tolist() == [1, 2]


def test_numbered_waypoints_are_not_flown_out_of_order(tmp_path):
    (path := tmp_path / "route.csv").write_text("waypoint,x,y,z\n2,0,0,1\n3,1,0,1\n1,2,0,1\n")
    with pytest.raises(InputError, match="line 4: waypoint falls"):
        read_route(path)
