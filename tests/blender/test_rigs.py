"""Other people's rigs. Results are judged on the bones that deform, whichever ones were keyed."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sandbox import ROOT

from motionctrl import Generate, save_clip
from motionctrl.core import rotations as rot
from motionctrl.core.skeleton import JOINT

KINDS = {
    "mixamo": "Mixamo",
    "unreal": "Unreal",
    "vrm": "Unity or VRM",
    "chibi": "VRoid",
    "smpl": "SMPL",
    "biped": "3ds Max Biped",
    "daz": "DAZ Genesis",
    "unnamed": "By structure",
    "loose feet": "By structure",
    "own ik": "By structure",
    "own ik, no poles": "By structure",
    "auto-rig pro": "Auto-Rig Pro",
    "rigify": "Rigify",
}
SCENE = {"prompt": "walks in, waves with the left hand, then sits down", "seconds": 8, "seed": 1}
LIMBS = {
    "thigh": "hip",
    "shin": "knee",
    "foot": "ankle",
    "arm": "shoulder",
    "forearm": "elbow",
    "hand": "wrist",
}
BONES = [f"{bone}{side}" for side in "LR" for bone in LIMBS]
JOINTS = [JOINT[f"{side}_{joint}"] for side in ("left", "right") for joint in LIMBS.values()]
CHARACTERS = ROOT.parent / "shared" / "characters"


@pytest.fixture(scope="module")
def scene_clip(ask):
    return ask(Generate(fps=24, **SCENE))


def rest_of(armature):
    bones = [
        (b.name, b.parent and b.parent.name, np.array(b.matrix_local).tolist()) for b in armature.data.bones
    ]
    return (
        bones,
        [(b.rotation_mode, len(b.constraints)) for b in armature.pose.bones],
        armature.matrix_basis.copy(),
    )


def in_own_axes(heads, rest):
    """World positions as the clip's left, up and forward, by the way that the character faces at rest."""
    left = rot.normalize(rest[0] - rest[6])
    return heads @ np.column_stack([left, [0, 0, 1], np.cross(left, [0, 0, 1])])


def check_follows(heads, clip):
    """Arms point as the clip's do, and the legs do within what other proportions call for."""
    ours, theirs = (
        np.diff(points.reshape(-1, 4, 3, 3), axis=2) for points in (heads, clip.positions[:, JOINTS])
    )
    angles = np.degrees(np.arccos((rot.normalize(ours) * rot.normalize(theirs)).sum(-1).clip(-1, 1)))
    assert angles[:, 1::2].max() < 6 and angles[:, ::2].mean() < 9
    legs = [np.linalg.norm(vectors[0, 0], axis=-1).sum() for vectors in (ours, theirs)]
    travel = [
        np.ptp(points[:, 0, 2]) / leg
        for points, leg in zip((heads, clip.positions[:, JOINTS]), legs, strict=True)
    ]
    assert travel[0] == pytest.approx(travel[1], rel=0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rig_walks_waves_and_sits_with_planted_feet_and_is_not_altered(
    addon, bpy, rig_of, played, scene_clip, kind
):
    armature, names = rig_of(kind)
    chosen = [names[bone] for bone in BONES]
    rest, before = played([1], armature, chosen)[0], rest_of(armature)
    bpy.ops.motionctrl.generate(**SCENE)
    heads = in_own_axes(played(range(1, 193), armature, chosen), rest)
    assert addon.rigging.rig.Rig(armature).map.name == KINDS[kind] and rest_of(armature) == before
    check_follows(heads, scene_clip)

    if "toeL" in names:
        feet = [names[f"{bone}{side}"] for side in "LR" for bone in ("foot", "toe")]
        standing = np.array(
            [(armature.matrix_world @ armature.data.bones[name].head_local).z for name in feet]
        )
        size = np.linalg.norm(np.diff(rest[:3], axis=0), axis=1).sum() / 0.814
        own = slide_and_depth((played(range(1, 193), armature, feet) - np.outer(standing, [0, 0, 1])) / size)
        assert own[0] < 1.0 + 1.5 * slide_and_depth(clip_feet(scene_clip))[0] and own[1] < 0.015


def clip_feet(clip):
    return (clip.positions[:, [7, 10, 8, 11]] - np.outer([0.08, 0.02] * 2, [0, 1, 0]))[..., [0, 2, 1]]


def slide_and_depth(feet):
    """From (frames, 4, 3) points whose Z is 0 when standing: the stillest touching one's cm/s, and metres sunk."""
    touching, speeds = feet[..., 2] < 0.025, np.linalg.norm(np.diff(feet[..., :2], axis=0), axis=-1) * 2400
    stillest = np.where(touching[1:] & touching[:-1], speeds, np.inf).min(1)
    assert np.isfinite(stillest).mean() > 0.9
    return stillest[np.isfinite(stillest)].mean(), -feet[..., 2].min()


@pytest.mark.skipif(not CHARACTERS.exists(), reason="the characters are not ours to ship")
@pytest.mark.parametrize("file", ["Crimsom.vrm", "kenney.glb", "makehuman_man.glb"])
def test_a_real_character_maps_alike_by_name_and_by_structure(addon, bpy, played, scene_clip, tmp_path, file):
    (tmp_path / "character.glb").write_bytes((CHARACTERS / file).read_bytes())
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "character.glb"))
    armature = next(item for item in bpy.context.selected_objects if item.type == "ARMATURE")
    bpy.context.view_layer.objects.active = armature
    named = {
        joint: armature.data.bones[bone] for joint, bone in addon.rigging.rig.Rig(armature).map.bones.items()
    }
    for number, bone in enumerate(armature.data.bones):
        bone.name = f"joint{number}"
    assert addon.rigging.rig.Rig(armature).map.bones == {joint: bone.name for joint, bone in named.items()}

    chosen = [named[f"{side}_{joint}"] for side in ("left", "right") for joint in LIMBS.values()]
    bpy.ops.motionctrl.generate(**SCENE)
    heads = played(range(1, 193), armature, [bone.name for bone in chosen])
    check_follows(in_own_axes(heads, np.array([bone.head_local for bone in chosen])), scene_clip)


@pytest.mark.parametrize("kind", ["mixamo", "unreal", "vrm", "chibi", "smpl", "biped"])
@pytest.mark.parametrize("seed", [0, 1])
def test_structure_alone_finds_the_limbs_however_the_rig_faces(addon, bpy, rig_of, kind, seed):
    import sample_rigs

    style = replace(sample_rigs.STYLES[kind], names="", facing=130 * seed, arms_down=60 * seed)
    armature, names = rig_of(style)
    found = addon.rigging.rig.Rig(armature).map.bones
    assert [found[f"{side}_{joint}"] for side in ("left", "right") for joint in LIMBS.values()] == [
        names[b] for b in BONES
    ]
    assert (found["pelvis"], found["head"]) == (names["hips"], names["head"])


@pytest.mark.parametrize(("limbs", "poles"), [("FK", False), ("IK", True), ("LEGS_IK", False)])
def test_rigify_is_keyed_on_its_controls_only(bpy, rig_of, played, curves, scene_clip, limbs, poles):
    armature, names = rig_of("rigify")
    chosen = [names[bone] for bone in BONES]
    for switch in (f"{limb}_parent.{side}" for limb in ("thigh", "upper_arm") for side in "LR"):
        armature.pose.bones[switch]["pole_vector"] = poles
    armature.pose.bones["root"].location, bpy.context.scene.motionctrl.limbs = (1, 2, 0), limbs
    armature.pose.bones["chest"].rotation_quaternion = (1, 0, 0.2, 0)
    rest = played([1], armature, chosen)[0]
    bpy.ops.motionctrl.generate(**SCENE)
    check_follows(in_own_axes(played(range(1, 193), armature, chosen), rest), scene_clip)
    moving = {curve.group.name for curve in curves() if len(curve.keyframe_points) > 1}
    assert not any(name.startswith(("MCH", "ORG", "DEF")) for name in moving)
    assert ("foot_ik.L" in moving, "hand_ik.L" in moving) == (limbs != "FK", limbs == "IK")
    assert ("shin_fk.L" in moving, "forearm_fk.L" in moving) == (limbs == "FK", limbs != "IK")


@pytest.mark.parametrize("kind", ["unreal", "chibi", "own ik", "auto-rig pro", "rigify"])
def test_the_directing_tools_read_and_write_a_rig(addon, bpy, rig_of, played, kind):
    armature, names = rig_of(kind)
    ops, settings, frames = bpy.ops.motionctrl, bpy.context.scene.motionctrl, range(1, 97)

    def heads():
        return played(frames, armature, [names[bone] for bone in BONES])

    ops.generate(prompt="walks forward", seconds=4)
    walk = heads()
    ops.describe()
    assert "walk" in addon.tasks.state.description[2]

    ops.redo(prompt="waves", parts={"left_arm"}, frame_start=20, frame_end=80)
    waving = heads()
    assert np.allclose(np.delete(waving - walk, [3, 4, 5], axis=1), 0, atol=1e-4)
    assert np.allclose(waving[np.r_[:19, 80:96]], walk[np.r_[:19, 80:96]], atol=1e-4)
    assert (waving[:, 5, 2] - walk[:, 5, 2]).max() > 0.3

    ops.redo(frame_start=40, frame_end=70, seed=3)
    redone = heads()
    assert np.allclose(redone[np.r_[:39, 70:96]], waving[np.r_[:39, 70:96]], atol=1e-4)
    old, new = (np.linalg.norm(np.diff(points[:, 2::3], 2, axis=0), axis=-1) for points in (waving, redone))
    assert (new[[37, 69]] < old.max(0) + 0.01).all()

    bpy.ops.object.empty_add(location=redone[10, 9] + [-0.1, -0.3, -0.15])
    settings.pin_object, settings.pin_target = bpy.context.object, "right_hand"
    bpy.context.view_layer.objects.active = armature
    ops.pin(frame_start=9, frame_end=13)
    assert np.allclose(heads()[8:13, 11], settings.pin_object.location, atol=0.005)

    bpy.context.scene.frame_set(60)
    settings.start_from, pose = "POSE", heads()[59]
    ops.generate(prompt="jumps", seconds=2)
    assert np.allclose(heads()[59, 2::3], pose[2::3], atol=0.003) and np.allclose(
        heads()[59], pose, atol=0.025
    )


def test_extra_spine_and_twist_bones_share_the_motion_and_fingers_relax(bpy, rig_of, played, curves):
    armature, names = rig_of("unreal")
    bones = armature.pose.bones
    bones[names["index2R"]].rotation_quaternion = pointing = (0.8, 0.6, 0, 0)
    bpy.ops.motionctrl.generate(prompt="bows", seconds=2)
    moving = {curve.group.name for curve in curves() if len(curve.keyframe_points) > 1}
    assert {names[bone] for bone in ("spine2", "spine4", "neck2", "twistL")} <= moving and names[
        "root"
    ] not in moving

    def in_hand(name):
        """At rest, the palm faces down and in."""
        return (
            bones[names["handL"]].bone.matrix_local
            @ bones[names["handL"]].matrix.inverted()
            @ bones[name].head
        )

    curl = in_hand(names["middle3L"]) - bones[names["middle3L"]].bone.head_local
    assert 0.01 < curl.length < 0.04 and curl.x < 0 and curl.z < 0 and abs(curl.y) < 1e-3
    assert np.allclose(bones[names["index2R"]].rotation_quaternion, pointing)


def test_a_rig_that_is_scaled_by_its_root_is_a_larger_body(bpy, rig_of, played):
    armature, names = rig_of("rigify")
    chosen = [names[bone] for bone in BONES]
    bpy.ops.motionctrl.generate(prompt="walks forward", seconds=2)
    small = played(range(1, 49), armature, chosen)
    armature.pose.bones["root"].scale = (2, 2, 2)
    bpy.ops.motionctrl.generate(prompt="walks forward", seconds=2)
    assert np.allclose(played(range(1, 49), armature, chosen), 2 * small, atol=0.04)


def test_a_map_is_corrected_saved_and_found_again(addon, bpy, rig_of, tmp_path):
    armature, names = rig_of("unnamed")
    bpy.ops.motionctrl.correct_map()
    armature.motionctrl.bones["neck"].bone = names["neck2"]
    armature.motionctrl.bones["left_knee"].bone = names["shinR"]
    with pytest.raises(RuntimeError, match="mapped to two joints"):
        bpy.ops.motionctrl.generate(prompt="walks")
    armature.motionctrl.bones["left_knee"].bone = names["shinL"]
    bpy.ops.motionctrl.save_map(
        filepath=str(saved := addon.rigging.mapping.maps_folder() / "Our studio.json")
    )
    try:
        found = addon.rigging.rig.Rig(rig_of("unnamed")[0]).map
        assert (found.name, found.bones["neck"]) == ("Our studio", names["neck2"])
    finally:
        saved.replace(moved := tmp_path / "map.json")
    moved.write_text(moved.read_text().replace("\n", "\r\n"), encoding="utf-8-sig")
    bpy.ops.motionctrl.load_map(filepath=str(moved))
    assert addon.rigging.rig.Rig(bpy.context.object).map.bones == found.bones
    moved.write_text(json.dumps({"format_version": 1, "name": "x", "bones": {"pelvis": 3}}))
    with pytest.raises(RuntimeError, match="not a bone map"):
        bpy.ops.motionctrl.load_map(filepath=str(moved))


def test_a_rig_that_lacks_a_bone_or_is_no_humanoid_is_told_so(bpy, rig_of):
    armature, names = rig_of("mixamo")
    bpy.ops.object.mode_set(mode="EDIT")
    armature.data.edit_bones.remove(armature.data.edit_bones[names["forearmL"]])
    bpy.ops.object.mode_set(mode="OBJECT")
    with pytest.raises(RuntimeError, match=r"Mixamo names, but no 'LeftForeArm'.*Bone Map"):
        bpy.ops.motionctrl.generate(prompt="walks")
    bpy.ops.preferences.addon_enable(module="rigify")
    for add in (
        "add",
        "horse_metarig_add",
        "bird_metarig_add",
        "wolf_metarig_add",
        "cat_metarig_add",
        "shark_metarig_add",
    ):
        getattr(bpy.ops.object, f"armature_{add}")()
        with pytest.raises(RuntimeError, match=r"does not look humanoid.*(Bone Map|Rest Pose)"):
            bpy.ops.motionctrl.generate(prompt="walks")
    assert not bpy.data.actions


def test_a_limb_that_constraints_hold_is_named(bpy, rig_of):
    armature, names = rig_of("mixamo")
    held = armature.pose.bones[names["armL"]].constraints.new("COPY_ROTATION")
    held.target, held.subtarget = armature, names["hips"]
    with pytest.raises(RuntimeError, match="Constraints hold the bones 'mixamorig7:LeftArm'"):
        bpy.ops.motionctrl.generate(prompt="waves with the left hand", seconds=2)
    assert not bpy.data.actions


def test_a_linked_rig_is_refused_and_its_override_works(bpy, rig_of, played, tmp_path):
    _, names = rig_of("mixamo")
    bpy.ops.wm.save_as_mainfile(filepath=str(library := tmp_path / "rig.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["Rig"]
    bpy.context.collection.objects.link(linked.objects[0])
    bpy.context.view_layer.objects.active = linked.objects[0]
    with pytest.raises(RuntimeError, match="Library Override"):
        bpy.ops.motionctrl.generate(prompt="walks")
    override = linked.objects[0].override_hierarchy_create(
        bpy.context.scene, bpy.context.view_layer, do_fully_editable=True
    )
    bpy.context.view_layer.objects.active = override
    bpy.ops.motionctrl.generate(prompt="walks forward", seconds=2, takes=2)
    bpy.ops.motionctrl.redo(frame_start=10, frame_end=30)
    bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / "walk.fbx"))
    for _ in range(2):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert played([48], bpy.context.object, [names["hips"]])[0, 0, 1] < -1
    assert len(bpy.context.object.motionctrl.candidates) == 2


def test_an_edit_across_a_switch_from_ik_to_fk_plays_on(bpy, rig_of, played):
    armature, names = rig_of("rigify")
    switch, hand = armature.pose.bones["upper_arm_parent.L"], [names["handL"]]
    bpy.ops.motionctrl.generate(prompt="stands still", seconds=4)
    for frame, is_fk in ((40, 0.0), (41, 1.0)):
        switch["IK_FK"] = is_fk
        switch.keyframe_insert('["IK_FK"]', frame=frame)
    before = played(range(1, 97), armature, hand)
    bpy.ops.motionctrl.redo(prompt="waves", parts={"right_arm"}, frame_start=20, frame_end=70)
    assert np.allclose(played(range(1, 97), armature, hand), before, atol=1e-4)
    bpy.ops.motionctrl.redo(parts={"left_arm"}, frame_start=20, frame_end=70)
    after = played(range(1, 97), armature, hand)
    assert np.allclose(after[70:], before[70:], atol=1e-4) and np.linalg.norm(after[70] - after[69]) < 0.05


@pytest.mark.parametrize("kind", ["mixamo", "rigify"])
def test_the_animators_own_action_plays_and_exports_as_before_a_take(bpy, rig_of, played, tmp_path, kind):
    armature, names = rig_of(kind)
    chosen, bones = [names[bone] for bone in BONES], armature.pose.bones
    waving, bent = (
        (bones[names["armL"]], bones[names["forearmR"]])
        if kind == "mixamo"
        else (bones["hand_ik.L"], bones["chest"])
    )
    bent.rotation_quaternion = (0.9, 0.3, 0, 0)
    for frame in (1, 10):
        waving.rotation_quaternion.x = frame / 20
        waving.keyframe_insert("rotation_quaternion", frame=frame)
    own, before = armature.animation_data.action, played(range(1, 11), armature, chosen)
    own.name, bpy.context.scene.motionctrl.limbs = "Mine", "FK"
    for _ in range(2):
        bpy.ops.motionctrl.generate(prompt="sits down", seconds=2)
        bpy.context.scene.frame_set(40)
    bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / "hero.fbx"), actions="EACH")
    armature.animation_data.action = own
    assert np.allclose(played(range(1, 11), armature, chosen), before, atol=1e-4)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "hero_Mine.fbx"), anim_offset=1)
    assert np.allclose(played(range(1, 11), bpy.context.object, chosen), before, atol=1e-3)


def test_weapons_leg_doubles_and_a_pelvis_for_the_legs_alone_mislead_no_map(addon, bpy, rig_of):
    from sample_rigs import STYLES, add_like

    armature, names = rig_of(replace(STYLES["daz"], names=""))
    parent = names["handR"]
    for number in (1, 2):
        parent = add_like(armature, f"sword{number}", names["handR"], parent, (0, -0.7 * number, 0))
    legs = add_like(armature, "legs", names["hips"], names["hips"], (0, 0, -0.01))
    for side in "LR":
        parent = legs
        for bone in ("thigh", "shin", "foot"):
            parent = add_like(armature, f"{bone}D{side}", names[bone + side], parent)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in armature.data.edit_bones:
        bone.use_deform = True
        bone.parent = (
            armature.data.edit_bones[legs] if bone.name in (names["thighL"], names["thighR"]) else bone.parent
        )
    bpy.ops.object.mode_set(mode="OBJECT")
    found = addon.rigging.rig.Rig(armature).map.bones
    assert [found[joint] for joint in ("pelvis", "right_shoulder", "right_wrist")] == [
        names[b] for b in ("hips", "armR", "handR")
    ]


def test_unreals_ik_bones_follow_and_a_raised_root_takes_the_floor_along(bpy, rig_of, played):
    from sample_rigs import add_like

    armature, names = rig_of("unreal")
    add_like(armature, "ik_foot_l", names["footL"], names["root"])
    armature.pose.bones[names["root"]].matrix = (
        type(armature.matrix_world).Translation((0, 0, 1)) @ armature.data.bones[names["root"]].matrix_local
    )
    bpy.ops.motionctrl.generate(prompt="walks forward", seconds=2)
    foot, follower = played(range(1, 49), armature, [names["footL"], "ik_foot_l"]).swapaxes(0, 1)
    assert np.linalg.norm(foot - follower, axis=1).max() < 0.015 and foot[:, 2].min() == pytest.approx(
        1.1, abs=0.02
    )


def test_a_skeleton_from_a_bvh_file_stays_on_the_floor_that_it_moves_on(bpy, played, scene_clip, tmp_path):
    save_clip(scene_clip, tmp_path / "clip.bvh")
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / "clip.bvh"), global_scale=0.01)
    bpy.ops.motionctrl.generate(prompt="walks forward", seconds=2)
    assert played(range(1, 49))[..., 2].min() == pytest.approx(0.02, abs=0.02)


def test_mirroring_swaps_the_fingers_too(bpy, rig_of, played):
    armature, names = rig_of("mixamo")
    armature.pose.bones[names["index1R"]].rotation_quaternion = (0.8, 0.5, 0.1, 0.3)
    bpy.ops.motionctrl.generate(prompt="stands still", seconds=1)
    before = played([5], armature, [names["index3R"], names["index3L"]])
    bpy.ops.motionctrl.mirror_take()
    assert np.allclose(
        played([5], armature, [names["index3L"], names["index3R"]]), before * [-1, 1, 1], atol=0.015
    )
