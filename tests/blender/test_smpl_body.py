"""Real model files cannot be shipped, so these are random ones of the same form."""

import numpy as np
import pytest

from motionctrl.core import rotations as rot
from motionctrl.core.clip import Y_UP_TO_Z_UP
from motionctrl.core.skeleton import PARENTS, rest_positions

FINGERS = [
    [wrist, start + 3 * n, start + 3 * n + 1] for wrist, start in ((20, 25), (21, 40)) for n in range(5)
]
EXTRA_PARENTS = {24: [20, 21], 55: [15, 15, 15, *np.ravel(FINGERS)]}
SHAPE = [1.5, -1, 0.5, 0, 0, 0, 0, 0, 0, 2]


def model_arrays(count):
    chance, parents, joints = (
        np.random.default_rng(0),
        [*PARENTS, *EXTRA_PARENTS[count]],
        list(rest_positions()),
    )
    for parent in parents[22:]:
        joints.append(
            joints[parent] + [0.04 * np.sign(joints[parent][0]), 0.004, chance.uniform(-0.02, 0.02)]
        )
    vertices = np.repeat(joints, 4, axis=0) + chance.normal(size=(4 * count, 3)) * 0.01 - [0, 1.2, 0]
    regressor = np.eye(count).repeat(4, axis=1) / 4
    return {
        "v_template": vertices,
        "shapedirs": chance.normal(size=(4 * count, 3, 20)) * 0.005,
        "posedirs": chance.normal(size=(4 * count, 3, 9 * (count - 1)))
        * 0.01
        * (np.arange(9 * (count - 1)) < 189),
        "J_regressor": regressor,
        "weights": 0.7 * 4 * regressor.T + 0.3 * np.eye(count)[np.maximum(parents, 0)].repeat(4, axis=0),
        "kintree_table": np.array([parents, range(count)]).astype(np.uint32),
        "f": np.arange(4 * count // 3 * 3).reshape(-1, 3),
    }


def skinned(model, local):
    """SMPL's own formula, with the root at rest."""
    shaped = model["v_template"] + model["shapedirs"][..., :10] @ SHAPE
    joints, moved = model["J_regressor"] @ shaped, []
    posed = shaped + model["posedirs"] @ (local[1:] - np.eye(3)).ravel()
    for joint, parent in enumerate(model["kintree_table"][0]):
        own = np.block(
            [[local[joint], (joints[joint] - local[joint] @ joints[joint])[:, None]], [np.eye(4)[3]]]
        )
        moved.append(moved[parent] @ own if joint else own)
    return np.einsum(
        "vj,jab,vb->va", model["weights"], np.array(moved)[:, :3], np.insert(posed, 3, 1, axis=1)
    )


@pytest.mark.parametrize("count", EXTRA_PARENTS)
def test_the_mesh_is_the_models_own_for_any_shape_and_pose(bpy, tmp_path, count):
    np.savez(tmp_path / "model.npz", **(model := model_arrays(count)), joint2num=np.array({"never": "read"}))
    bpy.ops.motionctrl.add_smpl_body(filepath=str(tmp_path / "model.npz"))
    armature = bpy.context.object
    armature.motionctrl.shape = SHAPE
    bpy.ops.motionctrl.generate(prompt="waves", seconds=2)
    bpy.context.scene.frame_set(30)
    mesh = armature.children[0].evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    ours = np.array([vertex.co for vertex in mesh.vertices])
    local = [armature.pose.bones[name].matrix_basis.to_3x3() for name in armature["motionctrl_joint_names"]]
    theirs = rot.rotate(Y_UP_TO_Z_UP, skinned(model, np.array(local)))
    assert np.allclose(ours - ours[0], theirs - theirs[0], atol=1e-4) and abs(ours[:, 2].min()) < 0.1

    bpy.ops.motionctrl.export_fbx(filepath=str(tmp_path / "body.fbx"))
    assert (
        len(armature.children[0].data.shape_keys.key_blocks) == 200
        and (tmp_path / "body.fbx").stat().st_size < 2e6
    )


def test_the_formula_above_is_the_smplx_packages():
    lbs, torch = pytest.importorskip("smplx.lbs").lbs, pytest.importorskip("torch")
    model, pose = model_arrays(24), np.random.default_rng(1).normal(size=(24, 3)) * 0.3
    given = [SHAPE], pose.reshape(1, -1), model["v_template"], model["shapedirs"][..., :10]
    given += model["posedirs"].reshape(-1, 207).T, model["J_regressor"]
    parents, weights = torch.tensor([*PARENTS, 20, 21]), torch.tensor(model["weights"])
    vertices = lbs(*(torch.tensor(np.array(array, float)) for array in given), parents, weights)[0]
    assert np.allclose(vertices[0], skinned(model, rot.axis_angle_to_matrix(pose)), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("model.pkl", {}, "pickle"),
        ("model.npz", {"weights": None}, "no weights"),
        ("model.npz", {"J_regressor": np.array([{}])}, "not an SMPL"),
        ("model.npz", {"f": np.array([[0, 1, 9999]])}, "do not fit"),
    ],
)
def test_a_bad_model_file_is_refused(bpy, tmp_path, name, change, cause):
    with (tmp_path / name).open("wb") as file:
        np.savez(
            file, **{key: array for key, array in (model_arrays(24) | change).items() if array is not None}
        )
    with pytest.raises(RuntimeError, match=cause):
        bpy.ops.motionctrl.add_smpl_body(filepath=str(tmp_path / name))
    assert len(bpy.data.objects) == 2
