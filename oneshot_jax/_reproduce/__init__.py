"""Rebuilds the tables and figures of Salakhutdinov et al. (2010) from images."""
