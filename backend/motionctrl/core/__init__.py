"""What the backend and the add-on share. Imports only numpy, pyzmq and msgpack, and itself relatively."""
