"""Between clips and any humanoid armature's bones."""
