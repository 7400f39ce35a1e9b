import re
import string
from xml.etree.ElementTree import tostring

import mujoco
import numpy as np
import pytest
from helpers import ROOT, answer, invoke
from PIL import Image
from scipy.spatial.transform import Rotation

import skillkit as sk
from skillkit.cli import robot as commands
from skillkit.robots.description import g1
from skillkit.robots.kinematics import standing_pose
from skillkit.sim.world import World, add_element, anchor_of, link_of

PAGE = (ROOT / "docs" / "deploy.md").read_text()
POSE = np.array(re.search(r"--pose (\S+)", PAGE)[1].split(","), float)
WIDTH, HEIGHT, FOCAL = 320, 240, 220
INTRINSICS = FOCAL, FOCAL, (WIDTH - 1) / 2, (HEIGHT - 1) / 2
OBJECTS = {
    "bottle": lambda at: sk.Cylinder("it", radius=0.025, height=0.2, at=at),
    "box": lambda at: sk.Box("it", size=(0.2, 0.3, 0.3), at=at - sk.up(0.25), yaw=at[1]),
    "ball": lambda at: sk.Sphere("it", radius=0.05, at=at, color=(0.9, 0.05, 0.05)),
}


def frames(kind, count, pelvis=None):
    """What the head camera sees of an object on a table: colours, depth, its box and its middle."""
    rng, pose = np.random.default_rng(0), standing_pose(g1().body)
    pose[:7] = pose[:7] if pelvis is None else pelvis
    bodies = [OBJECTS[kind](rng.uniform((0.5, -0.15, 0.8), (0.6, 0.15, 0.9))) for _ in range(count)]
    scenes = [sk.Scene(body, sk.table_under(body, edge=0.15)) for body in bodies]
    root = World(g1().body, scenes[0]).model()
    optical = Rotation.from_quat(POSE[3:], scalar_first=True)
    quat = (optical * Rotation.from_euler("x", np.pi)).as_quat(scalar_first=True)
    fovy = 2 * np.degrees(np.arctan(HEIGHT / 2 / FOCAL))
    mount = root.find(".//body[@name='pelvis']")
    add_element(mount, "camera", name="head", pos=POSE[:3], quat=quat, fovy=fovy)
    add_element(add_element(root, "visual"), "quality", offsamples=0)
    root.findall(".//body[@name='waist_yaw_link']/geom")[-1].set("group", "3")  # the head's shell
    model = mujoco.MjModel.from_xml_string(tostring(root, encoding="unicode"))
    data, geom = mujoco.MjData(model), model.body(link_of("it")).geomadr[0]
    data.qpos = pose
    with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer:
        for scene in scenes:
            for body in scene.bodies:
                placed = model.body(anchor_of(body))
                placed.pos, placed.sameframe = body.at, 0
                placed.quat = Rotation.from_euler("z", body.yaw).as_quat(scalar_first=True)
            mujoco.mj_forward(model, data)
            renderer.update_scene(data, "head")
            colours = renderer.render()
            renderer.enable_depth_rendering()
            depth = renderer.render()
            renderer.enable_segmentation_rendering()
            rows, columns = np.nonzero(renderer.render()[..., 0] == geom)
            renderer.disable_segmentation_rendering()
            box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
            yield colours, depth, box, scene["it"].at


@pytest.fixture(scope="module")
def frame():
    (only,) = frames("ball", 1)
    return only


@pytest.fixture
def files(frame, tmp_path):
    Image.fromarray(frame[0]).convert("RGBA").save(tmp_path / "colour.png")
    Image.fromarray(np.rint(1000 * frame[1]).astype(np.uint16)).save(tmp_path / "depth.png")
    np.save(tmp_path / "depth.npy", frame[1])
    numbers = {"--intrinsics": INTRINSICS, "--pose": POSE, "--box": frame[2]}
    return {key: ",".join(map(str, values)) for key, values in numbers.items()} | {
        "--rgb": tmp_path / "colour.png",
        "--depth": tmp_path / "depth.png",
    }


def words(options):
    return ["locate", "ball", *(f"{key}={value}" for key, value in options.items())]


@pytest.mark.parametrize("kind", OBJECTS)
def test_an_objects_middle_is_found_within_2_cm(kind):
    rng, errors = np.random.default_rng(1), []
    for colours, depth, box, middle in frames(kind, 8):
        noisy = (depth + rng.normal(0, 0.003, depth.shape)) * (rng.random(depth.shape) > 0.05)
        loose = box + rng.integers(0, 6, 4) * (-1, -1, 1, 1)
        for readings, corners in ((depth, box), (noisy, loose)):
            found = sk.locate(kind, colours, readings, INTRINSICS, POSE, box=corners)
            errors.append(np.linalg.norm(found["goal"] - middle))
            above = np.subtract(found["goal"], found["pelvis"])
            np.testing.assert_allclose(above, standing_pose(g1())[:3], atol=1e-9)
    print(kind, "worst error, clean and noisy:", np.reshape(errors, (-1, 2)).max(0))
    assert max(errors) < 0.02


def test_a_leaning_pelvis_and_matrices_give_the_same_goal():
    lean, camera = Rotation.from_euler("y", 0.1), np.eye(4)
    pelvis = [0, 0, 0.7, *lean.as_quat(scalar_first=True)]
    ((colours, depth, box, middle),) = frames("bottle", 1, pelvis)
    camera[:3] = np.c_[Rotation.from_quat(POSE[3:], scalar_first=True).as_matrix(), POSE[:3]]
    matrix = [[FOCAL, 0, INTRINSICS[2]], [0, FOCAL, INTRINSICS[3]], [0, 0, 1]]
    found = sk.locate("", colours, depth, matrix, camera, box=box, pelvis=pelvis, offset=sk.up(1))
    assert np.linalg.norm(found["goal"] - middle - sk.up(1)) < 0.02
    np.testing.assert_allclose(lean.apply(found["pelvis"]) + sk.up(0.7), found["goal"])


def test_a_mark_on_a_wall_is_found_on_the_wall(frame):
    wall, level = np.full((HEIGHT, WIDTH), 0.7), (0, 0, 0, 0.5, -0.5, 0.5, -0.5)
    found = sk.locate("", frame[0], wall, INTRINSICS, level, box=(172, 110, 192, 130))
    np.testing.assert_allclose(found["pelvis"], (0.7, -0.07, 0), atol=1e-3)


def test_the_command_reads_millimetre_pngs_and_metre_arrays(files, frame):
    for depth in (files["--depth"], files["--depth"].with_suffix(".npy")):
        found = answer(*words(files | {"--depth": depth}))
        assert np.linalg.norm(found["goal"] - frame[3]) < 0.02


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--rgb", "missing.png", "Cannot read"),
        ("--depth", "{--rgb}", "raw readings"),
        ("--depth-scale", "1", "too little depth"),
        ("--box", "50,50,40,60", "too little depth"),
        ("--box", "1,2,3", "left,top,right,bottom"),
        ("--intrinsics", "606,606,320,240", "do not fit a 320 x 240"),
        ("--pose", "0,0,0,0,0,0,0", "unit quaternion"),
        ("--pose", "54,18,474,1,0,0,0", "in metres"),
        ("--pose", "ahead", "numbers with commas"),
        ("--offset", "nan,0,0", "x,y,z"),
    ],
)
def test_a_mistake_is_named(files, option, value, message):
    result = invoke(*words(files | {option: value.format_map(files)}))
    assert result.exit_code == 2 and message in result.stderr, (result.output, result.exception)


def test_an_owlv2_is_loaded_from_a_folder_and_its_box_is_scaled_for_its_padding(frame, tmp_path):
    transformers = pytest.importorskip("transformers")
    letters = [*string.ascii_lowercase, *(f"{c}</w>" for c in string.ascii_lowercase)]
    vocab = {token: n for n, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tiny = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
    config = transformers.Owlv2Config(
        text_config=tiny | {"vocab_size": len(vocab), "bos_token_id": 52, "eos_token_id": 53},
        vision_config=tiny | {"image_size": 16, "patch_size": 16},
        projection_dim=8,
    )
    model = transformers.Owlv2ForObjectDetection(config)
    # With one patch and no weights, the box is the head's bias: the ball's, in a padded square.
    corner, far = frame[2].reshape(2, 2) / WIDTH
    for head in (model.box_head, model.class_head):
        for weights in head.parameters():
            weights.data.zero_()
    bias = model.box_head.dense2.bias.data
    bias += bias.new_tensor([*(corner + far) / 2, *(far - corner)]).logit() - model.box_bias[0]
    pictures = transformers.Owlv2ImageProcessor(size={"height": 16, "width": 16})
    for part in (model, pictures, transformers.CLIPTokenizer(vocab, [])):
        part.save_pretrained(tmp_path)
    arguments = "ball", *frame[:2], INTRINSICS, POSE
    found = sk.locate(*arguments, model=str(tmp_path))
    np.testing.assert_allclose(found["box"], frame[2], atol=1)
    with pytest.raises(sk.SkillkitError, match="Nothing in the picture"):
        sk.locate(*arguments, model=str(tmp_path), threshold=0.9)
    (tmp_path / "model.safetensors").write_bytes(b"")
    with pytest.raises(sk.SkillkitError, match="Cannot run the detector"):
        sk.locate(*arguments, model=str(tmp_path))


def test_a_pretrained_detector_is_loaded_by_name_and_finds_the_ball(frame):
    pytest.importorskip("transformers")
    name = "google/owlvit-base-patch32"
    if not pytest.importorskip("huggingface_hub").try_to_load_from_cache(name, "model.safetensors"):
        pytest.skip(f"needs 600 MB of weights: hf download {name} --exclude '*.bin'")
    found = sk.locate("a red ball", *frame[:2], INTRINSICS, POSE, model=name)
    assert np.linalg.norm(found["goal"] - frame[3]) < 0.02


def test_the_manuals_example_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], names)
    assert names["found"]["goal"][2] > 0.8


def test_deploy_hands_over_or_says_how_to_install(monkeypatch, tmp_path):
    if commands.find_spec("skillkit_deploy"):
        assert "--dry-run" in invoke("deploy", "--help").stdout
        result = invoke("deploy", tmp_path, "--goal", "-1,0,0", "--json")
        assert result.exit_code == 2 and "There is no bundle" in result.stderr
    monkeypatch.setattr(commands, "find_spec", lambda name: None)
    result = invoke("deploy", tmp_path)
    assert result.exit_code == 2 and "pip install" in result.stderr
