"""Packing a stage for release. `crossarm bundle` starts in packing.py.

contents.py chooses what goes into the tarball, and tarball.py writes it. components.py lists what
the stage was made from, for sbom.py and licences.py. variants.py names a bundle, and leaks.py keeps
secrets out of it. `bundle --image` is in docker/runtime_image.py.

`build --verify-reproducible` starts in reproducible.py.
"""
