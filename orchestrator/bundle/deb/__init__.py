"""`crossarm bundle --deb`, which starts in packer.py.

versions.py and commands.py choose the package's version and what it puts on PATH. archive.py writes
the file. The scripts and the systemd unit are in templates/deb/.
"""
