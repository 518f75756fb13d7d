"""The kinds of footage that motion is captured from."""

PHOTO_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP", ".bmp": "BMP"}
VIDEO_SUFFIXES = (
    ".mp4",
    ".mov",
    ".m4v",
    ".mkv",
    ".avi",
    ".webm",
    ".mpg",
    ".mpeg",
    ".mts",
    ".flv",
    ".ogv",
    ".wmv",
    ".mxf",
)
FOOTAGE_SUFFIXES = (*PHOTO_FORMATS, *VIDEO_SUFFIXES)
PHOTO_FRAMES = 32  # a photo is seen as a body that holds still for so long
# How footage is seen: by a pose estimator, or by the language model itself. The first is the default.
VISIONS = ("pose", "pictures")
