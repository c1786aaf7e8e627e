"""Bundles: tarballs, their licences and SBOM, and whether they can be reproduced."""
