"""Packing a stage for release. `crossarm bundle` starts in packing.py.

contents.py chooses what goes into a bundle, and tarball.py writes it. development_files.py knows
what a board can do without. board.py finds what the board must have, and depends.py its packages.
components.py and board_packages.py list what the stage was made from, for sbom.py and licences.py.
variants.py names a bundle, and leaks.py keeps secrets out of it. `bundle --deb` is in deb/, and
`bundle --image` in docker/runtime_image.py.

`build --verify-reproducible` starts in reproducible.py.
"""
