import mujoco
import numpy as np
import pytest
import trimesh

import skillkit as sk
from skillkit.robots.description import g1
from skillkit.scene.distances import Obstacles
from skillkit.sim.world import World

CUPBOARD = """<robot name="cupboard">
  <link name="case"><collision><origin xyz="0 0 0.4"/>
    <geometry><box size="0.4 0.4 0.8"/></geometry></collision></link>
  <link name="door"><collision><origin xyz="0 -0.2 0"/>
    <geometry><box size="0.02 0.4 0.3"/></geometry></collision></link>
  <link name="knob"><collision><geometry><sphere radius="0.02"/></geometry></collision></link>
  <joint name="hinge" type="revolute"><parent link="case"/><child link="door"/>
    <origin xyz="-0.22 0.2 0.6"/><axis xyz="0 0 1"/>
    <limit lower="-1.5" upper="0" effort="1" velocity="1"/></joint>
  <joint name="screw" type="fixed"><parent link="door"/><child link="knob"/>
    <origin xyz="-0.05 -0.35 0"/></joint>
</robot>"""


def distances(body, points):
    obstacles = Obstacles.of(sk.Scene(body), body.at[None, None], body.rotation[None, None])
    return obstacles.distances(np.array([points], float))[0].min(-1)


@pytest.mark.parametrize("seed", range(5))
def test_distance_to_a_turned_box(seed):
    rng = np.random.default_rng(seed)
    size, at, points = rng.uniform(0.1, 1, 3), rng.normal(size=3), rng.normal(size=(30, 3))
    box = sk.Box("box", size=tuple(size), at=at, yaw=rng.uniform(-3, 3))
    local = (points - at) @ box.rotation
    expected = np.linalg.norm(local - np.clip(local, -size / 2, size / 2), axis=-1)
    assert np.maximum(distances(box, points), 0) == pytest.approx(expected, abs=1e-5)


def test_a_table_goes_exactly_under_its_object():
    ball = sk.Sphere("ball", radius=0.04, at=(1, 0.2, 0.9), mass=1)
    assert distances(sk.table_under(ball), [ball.at]) == pytest.approx([0.04], abs=1e-5)


def test_a_ring_keeps_its_hole(tmp_path):
    trimesh.creation.torus(50, 10, major_sections=16, minor_sections=6).export(
        tmp_path / "ring.stl"
    )
    with pytest.raises(sk.SkillkitError, match=r"120 m across.*millimetres"):
        sk.mesh_object("ring", tmp_path / "ring.stl", at=(0, 0, 0))
    ring = sk.mesh_object("ring", tmp_path / "ring.stl", scale=0.001, at=(0, 0, 0), mass=0.1)
    centre, rim = distances(ring, [[0, 0, 0], [0.05, 0, 0]])
    assert centre > 0.025
    assert rim < 0.002
    model = mujoco.MjModel.from_xml_string(World(g1(), sk.Scene(ring)).xml())
    assert model.nmesh == len(ring.shapes) > 3


def test_urdf_furniture_opens_on_its_own_hinge(tmp_path):
    (tmp_path / "c.urdf").write_text(CUPBOARD)
    grips = {"door": (-0.27, -0.15, 0.6)}
    case, door = sk.urdf_furniture("cupboard", tmp_path / "c.urdf", at=(1, 0, 0), grips=grips)
    assert (case.name, case.mass, door.joint.travel) == ("cupboard", None, 1.5)
    assert distances(door, [[0.73, -0.15, 0.6]]) == pytest.approx([-0.02], abs=1e-5)
    pivot, rotation = door.frame_at(np.pi / 2)
    assert pivot + rotation @ door.grip == pytest.approx([0.43, 0.25, 0.6])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.urdf", CUPBOARD[:400], "cannot be read as URDF"),
        ("mm.urdf", CUPBOARD.replace("0.4 0.4 0.8", "40 40 80"), "unit is metres"),
        ("empty.stl", "", "empty|cannot be read"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    load = sk.urdf_furniture if name.endswith("urdf") else sk.mesh_object
    with pytest.raises(sk.SkillkitError, match=message):
        load("thing", tmp_path / name, at=(1, 0, 0))


def test_names_are_words_and_unique():
    with pytest.raises(sk.SkillkitError, match="cannot name"):
        sk.target('a"/><geom', at=(0, 0, 0))
    with pytest.raises(sk.SkillkitError, match="Two objects"):
        sk.Scene(sk.target("a", at=(0, 0, 0)), sk.target("a", at=(1, 0, 0)))
