import resource
import signal

import numpy as np
import pytest

from motionctrl.core.skeleton import NAMES

FRAMES = range(1, 37)


def state_of(bpy):
    kinds = (
        bpy.data.objects,
        bpy.data.meshes,
        bpy.data.armatures,
        bpy.data.actions,
        bpy.data.scenes,
        bpy.data.shape_keys,
    )
    armature = bpy.context.object
    pose = [np.array(bone.matrix_basis).tolist() for bone in armature.pose.bones]
    names = [sorted(item.name for item in kind) for kind in kinds]
    return (
        names,
        armature.name,
        armature.mode,
        armature.animation_data.action.name,
        bpy.context.scene.frame_current,
        pose,
    )


def imported(bpy, path):
    """The armature in a fresh scene, and its frames."""
    bpy.ops.wm.read_homefile(use_empty=True)
    if path.suffix == ".bvh":
        bpy.ops.import_anim.bvh(filepath=str(path), global_scale=0.01)
    else:
        (bpy.ops.import_scene.fbx if path.suffix == ".fbx" else bpy.ops.import_scene.gltf)(filepath=str(path))
    armature = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    first, last = map(round, armature.animation_data.action.frame_range)
    return armature, range(first, last + 1)


def fbx_nodes(path, kind):
    from io_scene_fbx import parse_fbx

    objects = next(node for node in parse_fbx.parse(str(path))[0].elems if node.id == b"Objects")
    return {node.props[1].split(b"\0")[0].decode(): node for node in objects.elems if node.id == kind}


def fbx_scales(path):
    found = [p for node in fbx_nodes(path, b"Model").values() for e in node.elems for p in e.elems]
    return [p.props[4:] for p in found if p.props[0] == b"Lcl Scaling"] or [[1]]


@pytest.mark.parametrize(
    ("kind", "file", "engine"),
    [
        ("mixamo", "a.fbx", "UNITY"),
        ("mixamo", "a.fbx", "UNREAL"),
        ("biped", "a.bvh", "UNITY"),
        ("smpl", "a.glb", "UNITY"),
        ("unreal", "a.fbx", "GODOT"),
        ("rigify", "a.fbx", "UNITY"),
        ("auto-rig pro", "a.glb", "UNITY"),
    ],
)
def test_joints_come_back_within_a_millimetre_and_the_scene_is_as_it_was(
    bpy, rig_of, played, tmp_path, kind, file, engine
):
    armature, _ = rig_of(kind)
    armature.location.x += 2
    bpy.ops.motionctrl.generate(prompt="runs forward", seconds=1.5)
    names = [bone.name for bone in armature.data.bones if bone.use_deform]
    expected, path = played(FRAMES, armature, names), tmp_path / file
    bpy.ops.object.mode_set(mode="POSE")
    next(bone for bone in armature.pose.bones if bone.location.length).location.x += 1  # not keyed yet
    before = state_of(bpy)
    operator = {"a.fbx": "export_fbx", "a.glb": "export_gltf", "a.bvh": "export_bvh"}[file]
    getattr(bpy.ops.motionctrl, operator)(filepath=str(path), engine=engine)
    assert state_of(bpy) == before and [item.name for item in tmp_path.iterdir()] == [file]

    armature, frames = imported(bpy, path)
    names = [name.replace(" ", "_") for name in names] if file == "a.bvh" else names
    assert np.linalg.norm(played(frames, armature, names) - expected, axis=-1).max() < 1e-3
    assert len(armature.data.bones) == len(names) + (engine == "UNREAL")
    assert len([bone for bone in armature.data.bones if not bone.parent]) == 1
    assert file != "a.fbx" or np.allclose(fbx_scales(path), 1, atol=1e-4)
    if kind == "rigify":
        line = [bone.name for bone in armature.data.bones["DEF-forearm.L"].parent_recursive]
        assert line[1:4] == ["DEF-upper_arm.L", "DEF-shoulder.L", "DEF-spine.003"] and line[-1] == "DEF-spine"


@pytest.mark.parametrize(("file", "engine"), [("a.fbx", "UNITY"), ("a.fbx", "UNREAL"), ("a.glb", "UNITY")])
def test_the_skin_and_a_prop_come_back_where_they_were(bpy, tmp_path, file, engine):
    def vertices():
        graph = bpy.context.evaluated_depsgraph_get()
        meshes = [
            item.evaluated_get(graph) for item in bpy.data.objects if item.name in ("Character Body", "Cube")
        ]
        points = [np.array([item.matrix_world @ v.co for v in item.data.vertices]) for item in meshes]
        return np.array([[each.min(0), each.max(0)] for each in points])

    armature = bpy.context.object
    armature.scale, armature.rotation_euler.z = (1.3, 1.3, 1.3), 0.5
    bpy.ops.motionctrl.generate(prompt="waves", seconds=1.5)
    bpy.ops.mesh.primitive_cube_add(size=0.2)
    cube, bpy.context.view_layer.objects.active = bpy.context.object, armature
    bpy.context.collection.objects.link(socket := bpy.data.objects.new("Socket", None))
    cube.parent, socket.parent, socket.parent_type, socket.parent_bone = (
        socket,
        armature,
        "BONE",
        "right_wrist",
    )
    cube.modifiers.new("Array", "ARRAY")
    cube.shape_key_add(name="Basis")
    cube.shape_key_add(name="Smile")
    (bpy.ops.motionctrl.export_fbx if file == "a.fbx" else bpy.ops.motionctrl.export_gltf)(
        filepath=str(tmp_path / file), engine=engine
    )
    bpy.context.scene.frame_set(25)
    expected = vertices()
    _, frames = imported(bpy, tmp_path / file)
    bpy.context.scene.frame_set(frames[24])
    assert (
        np.allclose(vertices(), expected, atol=1e-3)
        and "Smile" in bpy.data.objects["Cube"].data.shape_keys.key_blocks
    )


@pytest.mark.parametrize("kind", ["mixamo", "unreal"])
def test_travel_goes_to_a_root_bone_on_the_floor_or_is_dropped(bpy, rig_of, played, tmp_path, kind):
    armature, names = rig_of(kind)
    bpy.ops.motionctrl.generate(prompt="walks in a circle", seconds=4)
    bones = [names["hips"], names["footL"], names["handR"]]
    expected = played(range(1, 97), armature, bones)
    armature.location.y += 5
    for travel in ("ROOT", "IN_PLACE"):
        bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / travel), travel=travel)

    armature, frames = imported(bpy, tmp_path / "ROOT.fbx")
    root, *others = played(frames, armature, ["root", *bones]).swapaxes(0, 1)
    assert np.allclose(np.stack(others, 1), expected, atol=1e-3) and np.allclose(root[0], 0, atol=1e-4)
    assert abs(root[:, 2]).max() < 1e-4 and np.linalg.norm((root - others[0])[:, :2], axis=1).max() < 0.25
    bpy.context.scene.frame_set(frames[len(frames) // 2])  # by the end it may have come full circle
    turned = [armature.pose.bones[name].matrix_basis.to_quaternion().angle for name in ("root", bones[0])]
    assert 0.8 < turned[0] < 2 * np.pi - 0.8 and min(turned[1], 2 * np.pi - turned[1]) < 0.4

    armature, frames = imported(bpy, tmp_path / "IN_PLACE.fbx")
    still = played(frames, armature, bones)
    assert abs(still[:, 0, :2]).max() < 0.25 and np.allclose(
        still - still[:, :1], expected - expected[:, :1], atol=1e-3
    )


def test_all_actions_go_into_one_file_or_one_each_under_clean_names(bpy, played, tmp_path):
    armature, expected = bpy.context.object, {}
    for name, clean in (('../a/b "c"', "a_b_c"), ("A B: C", "A_B_C_2"), ("歩く", "歩く"), ("nul", "nul_")):
        bpy.ops.motionctrl.generate(prompt="walks", seconds=0.5, seed=len(expected))
        armature.animation_data.action.name, expected[clean] = name, played(range(1, 13))
    bpy.ops.motionctrl.add_character()
    bpy.ops.motionctrl.generate(prompt="bows", seconds=0.5)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / "all.fbx"), actions="TOGETHER")
    bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / "each" / "hero.fbx"), actions="EACH")
    assert set(fbx_nodes(tmp_path / "all.fbx", b"AnimationStack")) == set(expected)
    assert {path.stem for path in (tmp_path / "each").iterdir()} == {f"hero_{name}" for name in expected}
    for name, heads in expected.items():
        armature, frames = imported(bpy, tmp_path / "each" / f"hero_{name}.fbx")
        assert np.allclose(played(frames, armature), heads, atol=1e-3)


def test_corrections_and_nla_strips_are_exported_as_they_play(bpy, played, tmp_path):
    bpy.ops.motionctrl.generate(prompt="walks", seconds=1.5)
    bpy.ops.motionctrl.add_corrections()
    (bone := bpy.context.object.pose.bones["spine2"]).rotation_quaternion.x += 0.3
    bone.keyframe_insert("rotation_quaternion")
    expected = played(FRAMES)
    bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / "layer.fbx"))
    bpy.ops.motionctrl.send_to_nla()
    bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / "strips.fbx"))
    for name in ("layer.fbx", "strips.fbx"):
        armature, frames = imported(bpy, tmp_path / name)
        assert np.allclose(played(frames, armature, NAMES), expected, atol=1e-3)


@pytest.mark.parametrize("operator", ["export_fbx", "export_gltf", "export_bvh"])
def test_a_full_disk_leaves_the_earlier_file_whole(bpy, tmp_path, operator):
    bpy.ops.motionctrl.generate(prompt="walks", seconds=1)
    getattr(bpy.ops.motionctrl, operator)(filepath=str(tmp_path / "take"))
    (path,) = tmp_path.iterdir()
    earlier, before, limits = path.read_bytes(), state_of(bpy), resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) // 2, limits[1]))
    try:
        with pytest.raises(RuntimeError, match=r"Cannot write .*File too large"):
            getattr(bpy.ops.motionctrl, operator)(filepath=str(path), overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == earlier and state_of(bpy) == before


def test_a_list_of_prompts_becomes_a_folder(bpy, played, tmp_path):
    (prompts := tmp_path / "moves.txt").write_bytes("\ufeffwalks forward\r\n\r\nsits / прыгает\r\n".encode())
    bpy.context.scene.motionctrl.seconds = 2
    bpy.ops.motionctrl.export_prompts(prompts_file=str(prompts), folder=str(tmp_path / "out"))
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "001_walks_forward.fbx",
        "002_sits_прыгает.fbx",
    ]
    assert not bpy.data.actions
    with pytest.raises(RuntimeError, match="already exists"):
        bpy.ops.motionctrl.export_prompts(prompts_file=str(prompts), folder=str(tmp_path / "out"))
    armature, frames = imported(bpy, tmp_path / "out" / "001_walks_forward.fbx")
    assert len(frames) == 48 and played(frames, armature)[-1, 0, 1] < -1
