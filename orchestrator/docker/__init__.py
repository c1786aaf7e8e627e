"""Build images, building in them, and images for the board.

`crossarm image` starts in build_image.py, `--docker` in container.py, and `bundle --image` in
runtime_image.py. They reach Docker or Podman through engine.py, take a base from base_image.py, and
send the files of a build_context.py. inside.py has the steps that run while an image is built.
"""
