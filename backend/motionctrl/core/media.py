"""The kinds of footage that motion is captured from."""

PHOTO_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP", ".bmp": "BMP"}
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm")
FOOTAGE_SUFFIXES = (*PHOTO_FORMATS, *VIDEO_SUFFIXES)
