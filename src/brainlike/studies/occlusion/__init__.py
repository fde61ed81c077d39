"""The occlusion study of Svanera et al. (2020)."""
