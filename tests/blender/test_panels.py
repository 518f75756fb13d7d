from operator import attrgetter
from types import SimpleNamespace


class RecordingLayout:
    """Stands in for a window's layout, and checks every call against Blender's own API."""

    def __init__(self, bpy, seen):
        self.bpy, self.seen = bpy, seen

    def __getattr__(self, name):
        parameters = self.bpy.types.UILayout.bl_rna.functions[name].parameters

        def call(*arguments, **options):
            assert set(options) <= set(parameters.keys())
            assert "icon" not in options or options["icon"] in parameters["icon"].enum_items
            if name in ("prop", "prop_enum", "prop_search", "template_ID"):
                assert arguments[1] in arguments[0].bl_rna.properties
            if name == "operator":
                attrgetter(arguments[0])(self.bpy.ops).get_rna_type()
            self.seen += [text for text in (*arguments, options.get("text")) if isinstance(text, str)]
            return RecordingLayout(self.bpy, self.seen)

        return call


def drawn(addon, bpy):
    seen = []
    for panel in addon.panels.CLASSES:
        for method in ("draw", "draw_header_preset"):
            if method in vars(panel) and ("poll" not in vars(panel) or panel.poll(bpy.context)):
                getattr(panel, method)(SimpleNamespace(layout=RecordingLayout(bpy, seen)), bpy.context)
    return " ".join(seen)


def test_the_panels_offer_every_operator_and_setting(addon, bpy):
    bpy.ops.motionctrl.generate(prompt="plays the theremin, then bows", takes=2)
    bpy.ops.motionctrl.add_part_prompt()
    settings = bpy.context.scene.motionctrl
    settings.use_speed, settings.ends = True, "IDLE"
    shown = drawn(addon, bpy)
    bpy.ops.motionctrl.correct_map()
    bpy.ops.motionctrl.add_corrections()
    shown += " " + drawn(addon, bpy)
    backend = {operator.bl_idname for operator in addon.operators.backend.CLASSES}  # see test_service
    hidden = {"motionctrl.cancel", "motionctrl.pick_action", "part_prompts", *backend}
    hidden |= {"motionctrl.capture", "person", "span"}  # see test_own_motion
    wanted = {operator.bl_idname for operator in addon.operators.CLASSES} | set(
        type(settings).__annotations__
    )
    assert wanted - hidden <= set(shown.split())
    assert "Backend ready" in shown and "outside what the model knows" in shown


def test_a_running_request_shows_cancel_in_place_of_generate(addon, bpy, start):
    start()
    shown = drawn(addon, bpy).split()
    assert "motionctrl.cancel" in shown and "motionctrl.generate" not in shown
