"""Understanding somebody else's skeleton: which bone is which, and how it differs from SMPL's."""
